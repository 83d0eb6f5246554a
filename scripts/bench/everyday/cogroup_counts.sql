SELECT site, n, sampled FROM (
    SELECT site, sum(in_all) AS n, sum(in_sample) AS sampled
    FROM (SELECT site, 1 AS in_all, 0 AS in_sample FROM bids UNION ALL SELECT site, 0 AS in_all, 1 AS in_sample FROM sample) AS marked
    GROUP BY site) AS counts
WHERE sampled * 4 > n
