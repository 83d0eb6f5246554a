bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
banded = FOREACH bids GENERATE dsp_id, (CASE WHEN price < 100 THEN 'low' WHEN price < 700 THEN 'middle' ELSE 'high' END) AS band,
    (country IN ('DE', 'FR', 'GB') ? 1 : 0) AS is_european;
result = FOREACH (GROUP banded BY (dsp_id, band)) GENERATE FLATTEN(group), COUNT(banded), SUM(banded.is_european);
STORE result INTO '$OUT';
