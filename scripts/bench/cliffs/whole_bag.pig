rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
result = FOREACH (GROUP rows ALL) GENERATE $CALL;
STORE result INTO '$OUT';
