SELECT country, sum(CAST(coalesce(n, 0) AS BIGINT)) AS total
FROM bids LEFT JOIN (SELECT site, count(*) AS n FROM sample WHERE bid > 900 GROUP BY site) AS known ON bids.site = known.site
GROUP BY country
