SELECT user_id, '{(' || array_to_string(array_agg(bid ORDER BY bid), '),(') || ')}' AS bag FROM bids GROUP BY user_id
