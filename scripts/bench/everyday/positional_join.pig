bids = LOAD '$DATA/bids.tsv';
users = LOAD '$DATA/users.tsv';
high = FOREACH (FILTER bids BY (int)$6 > 950) GENERATE $2, $4;
people = FOREACH users GENERATE $0, $3;
result = FOREACH (JOIN high BY $0, people BY $0) GENERATE $1, $3;
STORE result INTO '$OUT';
