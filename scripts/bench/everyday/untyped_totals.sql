SELECT site, country, count(*) AS n, max(bid) AS highest FROM bids GROUP BY site, country
