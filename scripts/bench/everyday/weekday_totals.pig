bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
days = FOREACH bids GENERATE ToString(ToDate(time, 'yyyy.MM.dd HH:mm:ss.SSS'), 'EEE') AS weekday, country, bid;
result = FOREACH (GROUP days BY (weekday, country)) GENERATE FLATTEN(group), SUM(days.bid);
STORE result INTO '$OUT';
