some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH some_bids GENERATE time, site, bid;
STORE result INTO '$OUT/result.bz2';
