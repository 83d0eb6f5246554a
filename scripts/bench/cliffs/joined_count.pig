rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
counts = FOREACH (GROUP rows BY key) GENERATE group, COUNT(rows);
result = FOREACH (JOIN rows BY key, counts BY group) GENERATE $0, $4;
STORE result INTO '$OUT';
