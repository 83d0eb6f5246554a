pigs = LOAD 'pigs.csv' AS (name, farm, kg:int);
farms = FOREACH (GROUP pigs BY farm) GENERATE group, AVG(pigs.kg);
STORE farms INTO 'weights';
