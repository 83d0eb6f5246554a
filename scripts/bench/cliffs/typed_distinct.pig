rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
result = FOREACH (GROUP (DISTINCT rows) ALL) GENERATE COUNT($1);
STORE result INTO '$OUT';
