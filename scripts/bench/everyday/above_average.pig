bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
overall = FOREACH (GROUP bids ALL) GENERATE AVG(bids.bid) AS mean;
high = FILTER bids BY bid > overall.mean * 1.9;
result = FOREACH high GENERATE bid_id, site, bid;
STORE result INTO '$OUT';
