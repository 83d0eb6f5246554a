bids = LOAD '$DATA/bids.tsv' AS (time:chararray, bid_id:long, user_id:long, dsp_id:chararray, site:chararray,
    country:chararray, bid:int, price:double);
found = FILTER bids BY site MATCHES '.*(ab|cd)[a-k].*' AND NOT dsp_id == 'DSP-1';
result = DISTINCT (FOREACH found GENERATE site, country);
STORE result INTO '$OUT';
