events = LOAD '$DATA/nested.tsv' AS (id:long, tags:map[chararray], items:{(qty:int)});
items = FOREACH events GENERATE tags#'country' AS country, FLATTEN(items);
result = FOREACH (GROUP items BY country) GENERATE group, SUM(items.qty);
STORE result INTO '$OUT';
