SELECT bid_id, site, bid FROM bids CROSS JOIN (SELECT avg(bid) AS mean FROM bids) AS overall WHERE bid > mean * 1.9
