bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
some_bids = LOAD '$DATA/sample.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
together = UNION (FOREACH bids GENERATE dsp_id, country, bid), (FOREACH some_bids GENERATE dsp_id, country, bid);
result = FOREACH (GROUP together BY (dsp_id, country)) GENERATE FLATTEN(group), SUM(together.bid);
STORE result INTO '$OUT';
