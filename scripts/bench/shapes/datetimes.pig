bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
hours = FOREACH bids GENERATE GetHour(ToDate(time, 'yyyy.MM.dd HH:mm:ss.SSS', 'UTC')) AS hour, bid;
result = FOREACH (GROUP hours BY hour) GENERATE group, SUM(hours.bid);
STORE result INTO '$OUT';
