bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH bids GENERATE bid_id, UPPER(REPLACE(site, '\\.example', '')), CONCAT(LOWER(country), '/', dsp_id);
STORE result INTO '$OUT';
