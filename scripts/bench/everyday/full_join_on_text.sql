SELECT coalesce(german_site, french_site) AS site, german_n, french_n
FROM (SELECT site AS german_site, count(*) AS german_n FROM bids WHERE country = 'DE' GROUP BY site) AS german
FULL JOIN (SELECT site AS french_site, count(*) AS french_n FROM sample WHERE country = 'FR' GROUP BY site) AS french
ON german.german_site = french.french_site
