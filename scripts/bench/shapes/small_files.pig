bids = LOAD '$DATA/small_files' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray, country:chararray, bid:int, price:double);
result = FOREACH (GROUP bids BY country) GENERATE group, SUM(bids.bid);
STORE result INTO '$OUT';
