bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
known = FOREACH (GROUP (FILTER some_bids BY bid > 900) BY site) GENERATE group AS site, COUNT($1) AS n;
marked = FOREACH (JOIN bids BY site LEFT, known BY site) GENERATE country, (n IS NULL ? 0L : n) AS n;
result = FOREACH (GROUP marked BY country) GENERATE group, SUM(marked.n);
STORE result INTO '$OUT';
