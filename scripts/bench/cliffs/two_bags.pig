rows = LOAD '$IN' AS (a:{(v:int)}, b:{(v:int)});
sizes = FOREACH rows GENERATE SIZE($CALL) AS size;
result = FOREACH (GROUP sizes ALL) GENERATE SUM(sizes.size);
STORE result INTO '$OUT';
