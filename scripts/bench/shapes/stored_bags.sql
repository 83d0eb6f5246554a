SELECT user_id, '{(' || array_to_string(list_sort(list(bid)), '),(') || ')}' FROM bids GROUP BY user_id
