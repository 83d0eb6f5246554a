rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
result = FOREACH rows GENERATE CONCAT(word, ' ', (chararray)id, ' ', (chararray)(key / 4.0));
STORE result INTO '$OUT';
