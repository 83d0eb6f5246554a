rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
result = FOREACH rows GENERATE id % 10000, word;
STORE result INTO '$OUT' USING org.apache.pig.piggybank.storage.MultiStorage('$OUT', '0');
