bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
pairs = JOIN bids BY (user_id, country), some_bids BY (user_id, country);
result = FOREACH (GROUP pairs BY bids::dsp_id) GENERATE group, SUM(pairs.some_bids::bid);
STORE result INTO '$OUT';
