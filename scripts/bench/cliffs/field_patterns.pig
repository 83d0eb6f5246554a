rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
texts = FOREACH rows GENERATE CONCAT('item', (chararray)(id % $PATTERNS), '-', (chararray)key) AS text,
    CONCAT('[a-z]+', (chararray)(id % $PATTERNS), '-[0-4]') AS pattern;
matching = FILTER texts BY text MATCHES pattern;
result = FOREACH (GROUP matching ALL) GENERATE COUNT(matching);
STORE result INTO '$OUT';
