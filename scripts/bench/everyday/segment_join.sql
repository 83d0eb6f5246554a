SELECT name, time, site, bid FROM bids JOIN users ON bids.user_id = users.user_id WHERE age < 21 AND city != 'city-1'
