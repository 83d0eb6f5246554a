bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH (GROUP bids ALL) {
    sorted = ORDER bids BY price, bid_id;
    GENERATE FLATTEN(sorted.(bid_id, site, price));
};
STORE result INTO '$OUT';
