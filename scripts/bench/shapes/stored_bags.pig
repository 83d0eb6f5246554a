bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH (GROUP bids BY user_id) {
    sorted = ORDER bids BY bid;
    GENERATE group, sorted.bid;
};
STORE result INTO '$OUT';
