users = LOAD '$DATA/users.tsv' AS (user_id:long, name:chararray, age:int, city:chararray);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
pairs = JOIN users BY user_id FULL OUTER, some_bids BY user_id;
result = FOREACH pairs GENERATE name, city, site, bid;
STORE result INTO '$OUT';
