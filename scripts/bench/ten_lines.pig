-- An everyday script on a small file, for timing start-up.
bids = LOAD '$DATA/tiny.tsv' AS (time:chararray, id:long, user:long, dsp:chararray, site:chararray, country:chararray, bid:int, price:double);
paid = FILTER bids BY bid > 10 AND country IS NOT NULL;
days = FOREACH paid GENERATE SUBSTRING(time, 0, 10) AS date, UPPER(dsp) AS dsp, bid;
by_day = GROUP days BY (dsp, date);
totals = FOREACH by_day GENERATE FLATTEN(group) AS (dsp, date), COUNT(days) AS n, SUM(days.bid) AS spent;
busy = FILTER totals BY n > 0;
means = FOREACH busy GENERATE dsp, date, spent / n AS mean;
sorted = ORDER means BY mean DESC;
best = LIMIT sorted 5;
DUMP best;
