SELECT dsp_id, count(*) AS n, min(bid) AS lowest
FROM (SELECT strptime(time, '%Y.%m.%d %H:%M:%S%.3f') AS moment, dsp_id, bid FROM bids) AS dated
WHERE moment >= TIMESTAMP '2014-02-10 00:00:00' AND moment < TIMESTAMP '2014-02-17 00:00:00' GROUP BY dsp_id
