SELECT country, count(*) FROM bids JOIN (SELECT site, max(bid) AS best FROM sample GROUP BY site) AS sites ON bids.site = sites.site
WHERE bid > best GROUP BY country
