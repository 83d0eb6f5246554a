"""The starts of scripts that several tests go on from."""

PEOPLE = """\
people = LOAD 'people' AS (id:int, name:chararray, home:(town:chararray, zip:int));
pets = LOAD 'pets' AS (id:int, owner:int, kind:chararray);
by_owner = GROUP pets BY owner;
pairs = JOIN people BY id, pets BY owner;
"""

TABLES = """\
CREATE TABLE people (id INT, name STRING COMMENT 'in full', home STRUCT<town:STRING, zip:INT>);
CREATE TABLE pets (id INT, owner INT, kind STRING) PARTITIONED BY (born DATE);
"""
