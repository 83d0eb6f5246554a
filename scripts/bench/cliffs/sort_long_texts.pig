rows = LOAD '$IN' AS (id:int, text:chararray);
sorted = ORDER rows BY text;
result = FOREACH sorted GENERATE id, SIZE(text);
STORE result INTO '$OUT';
