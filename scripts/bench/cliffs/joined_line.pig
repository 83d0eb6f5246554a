lines = LOAD '$DATA/long_line' AS (line:chararray);
rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
pairs = CROSS (FILTER rows BY id < 5000), lines;
sizes = FOREACH pairs GENERATE SIZE(CONCAT(word, line)) AS size;
result = FOREACH (GROUP sizes ALL) GENERATE SUM(sizes.size);
STORE result INTO '$OUT';
