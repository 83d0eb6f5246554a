-- Each kind of name that an editor follows in HiveQL.
SET hivevar:least=2;
CREATE TABLE people (id INT, `full name` STRING, home STRUCT<town:STRING, zip:INT>, tags ARRAY<STRING>);
CREATE TABLE pets (owner INT, kind STRING COMMENT 'é') PARTITIONED BY (born DATE);
WITH counts (owner, n) AS (SELECT owner, count(*) FROM pets GROUP BY owner), many AS (SELECT * FROM counts c WHERE c.n > ${least})
SELECT p.home.town, tag, extract(year FROM q.born) AS y, tags[0]
FROM people p JOIN many ON many.owner = p.id LEFT JOIN (SELECT owner, max(born) born FROM default.pets GROUP BY 1) q ON q.owner = p.id
LATERAL VIEW explode(tags) t AS tag
WHERE EXISTS (SELECT 1 FROM pets WHERE pets.owner = p.id AND kind = '${kind}')
UNION ALL SELECT 'a', 'b', 1, 'c' ORDER BY y;
FROM people INSERT INTO pets PARTITION (born='2020-01-01') SELECT id, home.town;
ALTER TABLE pets RENAME TO animals;
