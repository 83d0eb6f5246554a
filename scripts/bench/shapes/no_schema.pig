bids = LOAD '$DATA/bids.tsv';
high = FILTER bids BY $6 > 500;
result = FOREACH (GROUP high BY ($3, $5)) GENERATE FLATTEN(group), COUNT(high), (long)SUM(high.$6);
STORE result INTO '$OUT';
