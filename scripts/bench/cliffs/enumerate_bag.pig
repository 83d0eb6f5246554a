rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
numbered = FOREACH (GROUP rows ALL) GENERATE FLATTEN(datafu.pig.bags.Enumerate(rows));
result = FILTER numbered BY i % 1000000 == 1;
STORE result INTO '$OUT';
