wide = LOAD '$DATA/wide.tsv';
slim = FOREACH wide GENERATE (int)$3 AS a, (int)$100 AS b, (int)$199 AS c;
result = FOREACH (GROUP slim BY a) GENERATE group, SUM(slim.b), MAX(slim.c);
STORE result INTO '$OUT';
