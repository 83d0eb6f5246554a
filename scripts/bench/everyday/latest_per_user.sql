SELECT user_id, time, site
FROM (SELECT user_id, time, site, row_number() OVER (PARTITION BY user_id ORDER BY time DESC, bid_id DESC) AS place FROM sample) AS ranked
WHERE place = 1
