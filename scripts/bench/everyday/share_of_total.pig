bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
by_site = FOREACH (GROUP bids BY site) GENERATE group AS site, SUM(bids.bid) AS spent;
overall = FOREACH (GROUP by_site ALL) GENERATE SUM(by_site.spent) AS total;
result = FOREACH by_site GENERATE site, spent * 1000000L / overall.total;
STORE result INTO '$OUT';
