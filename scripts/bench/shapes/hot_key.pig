bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
users = LOAD '$DATA/users.tsv' AS (user_id:long, name:chararray, age:int, city:chararray);
skewed = FOREACH bids GENERATE (bid < 900 ? 45221600000000L : user_id) AS user_id, bid;
pairs = JOIN skewed BY user_id, users BY user_id;
result = FOREACH (GROUP pairs BY age) GENERATE group, SUM(pairs.bid);
STORE result INTO '$OUT';
