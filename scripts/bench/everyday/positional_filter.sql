SELECT time, user_id, site FROM bids WHERE country = 'DE' AND bid >= 800
