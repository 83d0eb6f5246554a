SELECT hour(strptime(time, '%Y.%m.%d %H:%M:%S.%g')) AS hour, sum(bid) FROM bids GROUP BY ALL
