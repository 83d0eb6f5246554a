bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
slim = FOREACH bids GENERATE bid_id, price;
result = RANK slim BY price DESC;
STORE result INTO '$OUT';
