SELECT weekday, country, sum(bid) AS total
FROM (SELECT strftime(strptime(time, '%Y.%m.%d %H:%M:%S%.3f'), '%a') AS weekday, country, bid FROM bids) AS days
GROUP BY weekday, country
