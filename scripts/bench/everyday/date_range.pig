bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
dated = FOREACH bids GENERATE ToDate(time, 'yyyy.MM.dd HH:mm:ss.SSS') AS moment, dsp_id, bid;
week = FILTER dated BY moment >= ToDate('2014-02-10') AND moment < ToDate('2014-02-17');
result = FOREACH (GROUP week BY dsp_id) GENERATE group, COUNT(week), MIN(week.bid);
STORE result INTO '$OUT';
