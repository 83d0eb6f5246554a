bids = LOAD '$DATA/bids.tsv' AS (time, bid_id, user_id, dsp_id, site, country, bid, price);
result = FOREACH (GROUP bids BY (site, country)) GENERATE FLATTEN(group), COUNT(bids), (long)MAX(bids.bid);
STORE result INTO '$OUT';
