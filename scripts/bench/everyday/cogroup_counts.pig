bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
both_sides = COGROUP bids BY site, some_bids BY site;
counts = FOREACH both_sides GENERATE group, COUNT(bids) AS n, COUNT(some_bids) AS sampled;
result = FILTER counts BY sampled * 4 > n;
STORE result INTO '$OUT';
