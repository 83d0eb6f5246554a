bids = LOAD '$DATA/gz_folder' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
result = FOREACH (GROUP bids BY (dsp_id, country)) GENERATE FLATTEN(group), COUNT(bids), SUM(bids.bid);
STORE result INTO '$OUT';
