pigs = LOAD 'pigs.csv' USING PigStorage(',') AS (name, farm, kg:double);
farms = FOREACH (GROUP pigs BY farm) GENERATE group, SUM(pigs.kg) / COUNT(pigs);
STORE farms INTO 'weights';
