bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
per_user = FOREACH (GROUP bids BY user_id) GENERATE COUNT(bids) AS n;
result = FOREACH (GROUP per_user BY n) GENERATE group, COUNT(per_user);
STORE result INTO '$OUT';
