rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
result = ORDER rows BY id;
STORE result INTO '$OUT';
