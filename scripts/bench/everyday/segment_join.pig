bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
users = LOAD '$DATA/users.tsv' AS (user_id:long, name:chararray, age:int, city:chararray);
young = FILTER users BY age < 21 AND city != 'city-1';
theirs = JOIN bids BY user_id, young BY user_id;
result = FOREACH theirs GENERATE name, time, site, bid;
STORE result INTO '$OUT';
