rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
groups = GROUP rows BY key;
joined = FOREACH (JOIN rows BY key, groups BY group) GENERATE $0 AS id, $4 AS peers;
result = FOREACH joined {
    thirds = FILTER peers BY id % 3 == 0;
    sorted = ORDER thirds BY id DESC;
    first = LIMIT sorted 1;
    GENERATE id, BagToString(first.id), SIZE(TOP(5, 0, peers));
};
STORE result INTO '$OUT';
