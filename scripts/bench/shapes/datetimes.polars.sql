SELECT hour, sum(bid) FROM (SELECT date_part('hour', strptime(time, '%Y.%m.%d %H:%M:%S%.3f')) AS hour, bid FROM bids) AS hours
GROUP BY hour
