bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
cubed = CUBE bids BY CUBE(dsp_id, country);
result = FOREACH cubed GENERATE FLATTEN(group), SUM(cube.bid);
STORE result INTO '$OUT';
