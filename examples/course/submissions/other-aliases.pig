a = LOAD 'pigs.csv' USING PigStorage(',') AS (name, farm, weight:double);
b = GROUP a BY farm;
c = FOREACH b GENERATE group, SUM(a.weight) / COUNT(a.weight);
STORE c INTO 'weights';
