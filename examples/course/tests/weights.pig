pigs = LOAD 'pigs.csv' USING PigStorage(',') AS (name:chararray, farm:chararray, kg:int);
farms = FOREACH (GROUP pigs BY farm) GENERATE group, AVG(pigs.kg);
STORE farms INTO 'weights';
