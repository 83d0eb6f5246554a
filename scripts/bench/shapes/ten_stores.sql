SELECT bid_id, site, bid, bid // 100 AS branch FROM bids
