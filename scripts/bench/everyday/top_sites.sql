SELECT site, count(*) AS n FROM bids GROUP BY site ORDER BY n DESC, site LIMIT 100
