bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
sites = FOREACH (GROUP some_bids BY site) GENERATE group AS site, MAX(some_bids.bid) AS best;
pairs = JOIN bids BY site, sites BY site;
beaten = FILTER pairs BY bid > best;
result = FOREACH (GROUP beaten BY country) GENERATE group, COUNT(beaten);
STORE result INTO '$OUT';
