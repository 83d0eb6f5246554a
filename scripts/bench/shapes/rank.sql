SELECT rank() OVER (ORDER BY price DESC) AS place, bid_id, price FROM bids
