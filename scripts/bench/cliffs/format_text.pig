rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
result = FOREACH rows GENERATE SPRINTF('%s %05d %.2f', word, id, key / 4.0);
STORE result INTO '$OUT';
