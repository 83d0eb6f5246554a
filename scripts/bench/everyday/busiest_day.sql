SELECT site, max(n) AS most, count(*) AS days
FROM (SELECT site, day, count(*) AS n FROM (SELECT substr(time, 1, 10) AS day, site FROM bids) AS dated GROUP BY site, day) AS daily
GROUP BY site
