lines = LOAD '$IN' AS (line:chararray);
words = FOREACH lines GENERATE line, FLATTEN(TOKENIZE(line)) AS word;
sizes = FOREACH words GENERATE SIZE(CONCAT(word, line)) AS size;
result = FOREACH (GROUP sizes ALL) GENERATE SUM(sizes.size);
STORE result INTO '$OUT';
