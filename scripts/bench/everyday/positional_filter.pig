bids = LOAD '$DATA/bids.tsv';
wanted = FILTER bids BY $5 == 'DE' AND (int)$6 >= 800;
result = FOREACH wanted GENERATE $0, $2, $4;
STORE result INTO '$OUT';
