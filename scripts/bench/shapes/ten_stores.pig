bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
slim = FOREACH bids GENERATE bid_id, site, bid;
SPLIT slim INTO
    s0 IF bid / 100 == 0,
    s1 IF bid / 100 == 1,
    s2 IF bid / 100 == 2,
    s3 IF bid / 100 == 3,
    s4 IF bid / 100 == 4,
    s5 IF bid / 100 == 5,
    s6 IF bid / 100 == 6,
    s7 IF bid / 100 == 7,
    s8 IF bid / 100 == 8,
    s9 IF bid / 100 == 9;
STORE s0 INTO '$OUT/0';
STORE s1 INTO '$OUT/1';
STORE s2 INTO '$OUT/2';
STORE s3 INTO '$OUT/3';
STORE s4 INTO '$OUT/4';
STORE s5 INTO '$OUT/5';
STORE s6 INTO '$OUT/6';
STORE s7 INTO '$OUT/7';
STORE s8 INTO '$OUT/8';
STORE s9 INTO '$OUT/9';
