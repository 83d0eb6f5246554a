SELECT n, count(*) AS people FROM (SELECT user_id, count(*) AS n FROM bids GROUP BY user_id) AS per_user GROUP BY n
