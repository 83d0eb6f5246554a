SELECT age, sum(CAST(bid AS BIGINT)) FROM (SELECT CASE WHEN bid < 900 THEN 45221600000000 ELSE user_id END AS who, bid FROM bids) AS skewed
JOIN users ON skewed.who = users.user_id GROUP BY age
