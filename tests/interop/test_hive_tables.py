"""Tables that pig and Spark share through a real metastore."""
import re
from pathlib import Path

import pytest
from sql_rows import hive_lines

FORMATS = ["TEXTFILE", "SEQUENCEFILE", "RCFILE", "ORC", "AVRO", "PARQUET"]
SIMPLE = {
    "b BOOLEAN": "true",
    "i INT": "-7",
    "l BIGINT": "5000000000",
    "f FLOAT": "1.5",
    "d DOUBLE": "-0.25",
    "m DECIMAL(12,3)": "123456.789",
    "s STRING": "'Zoë, \"quoted\"'",
    "day DATE": "DATE '2020-02-29'",
    "ts TIMESTAMP": "TIMESTAMP '2021-03-04 05:06:07.125'",
}
NESTED = {
    "a ARRAY<INT>": "array(1, NULL, 3)",
    "mp MAP<STRING,DOUBLE>": "map('k', 1.5D)",
    "st STRUCT<x:INT,y:ARRAY<STRING>>": "named_struct('x', 1, 'y', array('p', 'q'))",
    "sa ARRAY<STRUCT<n:STRING,v:INT>>": "array(named_struct('n', 'one', 'v', 1))",
}


def from_spark(spark, query):
    return sorted(hive_lines(spark.sql(query).collect()))


def folder_of(hive, table):
    return Path(next(line for line in hive(f"DESCRIBE FORMATTED {table}") if "Location" in line).split("file:")[1])


@pytest.mark.parametrize("stored_as", FORMATS)
@pytest.mark.parametrize("writer", ["pig", "spark"])
def test_both_read_a_partitioned_table_that_either_writes(spark, hive, writer, stored_as):
    name, write, columns = f"{stored_as}_by_{writer}", hive if writer == "pig" else spark.sql, SIMPLE | NESTED
    write(f"CREATE TABLE {name} ({', '.join(columns)}) PARTITIONED BY (year INT, place STRING) STORED AS {stored_as}")
    values, nulls = ", ".join(columns.values()), ", ".join("NULL" for _ in columns)
    rows = f"SELECT {values}, 1987, 'a/b: c' UNION ALL SELECT {nulls}, NULL, 'y' UNION ALL SELECT {values}, 2001, 'x'"
    write(f"INSERT INTO {name} PARTITION (year, place) {rows}")
    write(f"INSERT OVERWRITE TABLE {name} PARTITION (year=2001, place='x') SELECT {values}")
    expected = from_spark(spark, rows)
    assert from_spark(spark, f"SELECT * FROM {name}") == expected
    assert sorted(hive(f"SELECT * FROM {name}")) == expected
    assert hive(f"SHOW PARTITIONS {name}") == from_spark(spark, f"SHOW PARTITIONS {name}")


def test_pig_latin_stores_dynamic_partitions_and_loads_them(spark, hive, tmp_path):
    spark.sql("CREATE TABLE flights (code STRING) PARTITIONED BY (part INT) STORED AS PARQUET")
    (tmp_path / "flights").write_text("a\t1987\nb\t1988\nc\t1987\n")
    script = f"""f = LOAD '{tmp_path}/flights' AS (code:chararray, part:int);
        STORE f INTO 'flights' USING org.apache.hcatalog.pig.HCatStorer();
        g = LOAD 'flights' USING org.apache.hive.hcatalog.pig.HCatLoader(); h = FILTER g BY part == 1988; DUMP h;"""
    assert hive.pig_latin(script) == ["(b,1988)"]
    assert from_spark(spark, "SELECT * FROM flights") == ["a\t1987", "b\t1988", "c\t1987"]


def test_rows_go_to_the_buckets_that_sparks_hive_hash_picks(spark, hive):
    rows = " UNION ALL ".join(f"SELECT {n * 7919 - 150000}, 'é{n}', DATE '2020-01-{n}'" for n in range(10, 30))
    placed = []
    for name, write in [("our_buckets", hive), ("their_buckets", spark.sql)]:
        write(f"CREATE TABLE {name} (n INT, s STRING, d DATE) CLUSTERED BY (n, s, d) INTO 5 BUCKETS STORED AS TEXTFILE "
              "TBLPROPERTIES ('bucketing_version'='1')")
        write(f"INSERT INTO {name} {rows}")
        files = [file for file in folder_of(hive, name).iterdir() if file.name[0] not in "._"]
        placed.append({(int(re.match(r"\d+", file.name)[0]), line) for file in files for line in file.read_text().splitlines()})
    assert len(placed[0]) == 20 and placed[0] == placed[1]


def test_spark_sees_changes_to_the_catalog(spark, hive):
    hive("""CREATE DATABASE shop COMMENT 'ours' WITH DBPROPERTIES ('a'='1'); USE shop;
        ALTER DATABASE shop SET DBPROPERTIES ('b'='2'); ALTER DATABASE shop SET OWNER USER ada;
        CREATE TABLE old (x INT) PARTITIONED BY (p STRING); INSERT INTO old VALUES (1, 'a'), (2, 'b'), (3, 'c');
        ALTER TABLE old RENAME TO new; ALTER TABLE new ADD COLUMNS (y STRING) CASCADE;
        ALTER TABLE new DROP PARTITION (p='b'); ALTER TABLE new PARTITION (p='c') RENAME TO PARTITION (p='d');
        CREATE EXTERNAL TABLE kept STORED AS AVRO AS SELECT * FROM new""")
    described = from_spark(spark, "DESCRIBE DATABASE EXTENDED shop")
    assert {"Comment\tours", "Owner\tada", "Properties\t((a,1), (b,2))"} <= set(described)
    for table in ["new", "kept"]:
        assert from_spark(spark, f"SELECT * FROM shop.{table}") == ["1\tNULL\ta", "3\tNULL\td"]
    spark.sql("ANALYZE TABLE shop.kept COMPUTE STATISTICS")
    assert "numRows" in "".join(hive("SHOW TBLPROPERTIES shop.kept"))
    assert "numRows" not in "".join(hive("INSERT INTO shop.kept SELECT * FROM shop.kept; SHOW TBLPROPERTIES shop.kept"))
    kept = folder_of(hive, "shop.kept")
    hive("DROP DATABASE shop CASCADE")
    assert "shop" not in from_spark(spark, "SHOW DATABASES")
    assert list(kept.parent.iterdir()) == [kept] and any(kept.iterdir())


def test_a_table_may_be_on_hdfs(spark, hive, hdfs):
    hive(f"""CREATE TABLE far (x INT) PARTITIONED BY (p INT) LOCATION '{hdfs}/tables/far';
        INSERT INTO far VALUES (1, 1), (2, 2); INSERT OVERWRITE TABLE far SELECT x * 10, p FROM far WHERE p = 2""")
    assert from_spark(spark, "SELECT * FROM far") == hive("SELECT * FROM far") == ["1\t1", "20\t2"]
