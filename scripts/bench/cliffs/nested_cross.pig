rows = LOAD '$IN' AS (id:long, key:int, word:chararray);
left_rows = FOREACH rows GENERATE key, id AS a;
right_rows = FOREACH rows GENERATE key, id AS b;
result = FOREACH (COGROUP left_rows BY key, right_rows BY key) {
    pairs = CROSS left_rows, right_rows;
    ascending = FILTER pairs BY a < b;
    GENERATE group, COUNT(ascending);
};
STORE result INTO '$OUT';
