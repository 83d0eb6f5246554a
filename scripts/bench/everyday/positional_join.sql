SELECT site, city FROM bids JOIN users ON bids.user_id = users.user_id WHERE bid > 950
