bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
days = FOREACH bids GENERATE SUBSTRING(time, 0, 10) AS day, site;
daily = FOREACH (GROUP days BY (site, day)) GENERATE group.site AS site, COUNT(days) AS n;
result = FOREACH (GROUP daily BY site) GENERATE group, MAX(daily.n), COUNT(daily);
STORE result INTO '$OUT';
