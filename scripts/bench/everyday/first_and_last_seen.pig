bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH (GROUP bids BY site) GENERATE group, MIN(bids.time), MAX(bids.time);
STORE result INTO '$OUT';
