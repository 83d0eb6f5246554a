WITH by_site AS (SELECT site, sum(CAST(bid AS BIGINT)) AS spent FROM bids GROUP BY site)
SELECT site, spent * 1000000 // total AS share FROM by_site CROSS JOIN (SELECT sum(spent) AS total FROM by_site) AS overall
