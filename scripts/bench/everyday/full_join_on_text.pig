bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
german = FOREACH (GROUP (FILTER bids BY country == 'DE') BY site) GENERATE group AS site, COUNT($1) AS n;
french = FOREACH (GROUP (FILTER some_bids BY country == 'FR') BY site) GENERATE group AS site, COUNT($1) AS n;
result = FOREACH (JOIN german BY site FULL, french BY site)
    GENERATE (german::site IS NULL ? french::site : german::site), german::n, french::n;
STORE result INTO '$OUT';
