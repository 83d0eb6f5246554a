SELECT time, site, bid FROM sample
