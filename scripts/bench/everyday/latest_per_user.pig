some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH (GROUP some_bids BY user_id) {
    newest_first = ORDER some_bids BY time DESC, bid_id DESC;
    latest = LIMIT newest_first 1;
    GENERATE FLATTEN(latest.(user_id, time, site));
};
STORE result INTO '$OUT';
