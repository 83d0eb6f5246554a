SELECT name, city, site, bid FROM users FULL JOIN sample ON users.user_id = sample.user_id
