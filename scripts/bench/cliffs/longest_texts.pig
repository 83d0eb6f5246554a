rows = LOAD '$IN' AS (id:int, text:chararray);
greatest = FOREACH (GROUP rows $GROUPING) GENERATE MAX(rows.text) AS text;
result = FOREACH greatest GENERATE REPLACE(text, 'x+', '');
STORE result INTO '$OUT';
