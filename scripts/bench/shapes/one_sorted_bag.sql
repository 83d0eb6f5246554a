SELECT bid_id, site, price FROM bids ORDER BY price, bid_id
