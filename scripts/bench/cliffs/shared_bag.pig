rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
groups = GROUP rows BY key;
joined = JOIN rows BY key, groups BY group;
result = FOREACH joined GENERATE $0, COUNT($4);
STORE result INTO '$OUT';
