rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
groups = GROUP rows BY key;
joined = FOREACH (JOIN rows BY key, groups BY group) GENERATE $0 AS id, $4 AS peers;
sorted = ORDER joined BY id;
result = FOREACH sorted GENERATE id, COUNT(peers);
STORE result INTO '$OUT';
