bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
totals = FOREACH (GROUP bids BY site) GENERATE group AS site, COUNT(bids) AS n;
result = LIMIT (ORDER totals BY n DESC, site) 100;
STORE result INTO '$OUT';
