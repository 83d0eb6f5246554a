"""The single files of AutoStorage, as DuckDB, pyarrow and fastavro read them."""
from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

import duckdb
import fastavro
import pyarrow.csv  # type: ignore[import-untyped]
import pyarrow.orc  # type: ignore[import-untyped]
import pyarrow.parquet  # type: ignore[import-untyped]
import pytest
from harness import Pig

TEXTS = ["plain", "", None, "NA", "007", 'a "b", c', "two\nlines", " é\t", "=1+1"]
MOMENT = datetime(2024, 5, 1, 8, 30, tzinfo=UTC)
ROWS = [{"n": n, "text": TEXTS[n % len(TEXTS)], "share": n / 8, "at": MOMENT, "even": n % 2 == 0} for n in range(3000)]


def store(pig: Pig, name: str, condition: str = "n >= 0") -> str:
    """Many tasks write the file, and its fields have prefixes in the script."""
    (pig.folder / "in").write_text("".join(json.dumps(row, default=datetime.isoformat) + "\n" for row in ROWS))
    script = f"""A = LOAD 'in' USING JsonLoader('n:long, text:chararray, share:double, at:datetime, even:boolean');
        B = FOREACH (GROUP (FILTER A BY {condition}) BY n) GENERATE FLATTEN($1);
        STORE (ORDER B BY n) INTO '{name}' USING AutoStorage();"""
    pig.run(script, "-Dpig.exec.split.size=20K", "-Dpig.memory.limit=0")
    return str(pig.folder / name)


def in_utc(rows: list[Any]) -> list[Any]:
    return [row | {"at": row["at"].replace(tzinfo=row["at"].tzinfo or UTC)} for row in rows]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.csv.zst", "a.json", "a.json.gz", "a.jsonl", "a.parquet"])
def test_duckdb_reads_it(pig: Pig, name: str) -> None:
    path = store(pig, name)
    source = f"read_csv('{path}', allow_quoted_nulls = false)" if "sv" in name else f"'{path}'"
    assert in_utc(duckdb.sql(f"FROM {source}").arrow().read_all().to_pylist()) == ROWS


@pytest.mark.parametrize("name", ["a.csv", "a.csv.bz2"])
def test_pyarrow_reads_csv(pig: Pig, name: str) -> None:
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    converting = pyarrow.csv.ConvertOptions(strings_can_be_null=True, quoted_strings_can_be_null=False)
    table = pyarrow.csv.read_csv(store(pig, name), parse_options=parsing, convert_options=converting)
    assert table.to_pylist() == ROWS


@pytest.mark.parametrize(("suffix", "module"), [("parquet", pyarrow.parquet), ("orc", pyarrow.orc)])
def test_pyarrow_reads_columns(pig: Pig, suffix: str, module: Any) -> None:
    assert in_utc(module.read_table(store(pig, f"a.{suffix}")).to_pylist()) == ROWS

    empty = module.read_table(store(pig, f"empty.{suffix}", "n < 0"))
    assert (empty.num_rows, empty.column_names) == (0, list(ROWS[0]))


def test_fastavro_reads_it(pig: Pig) -> None:
    for name, condition, expected in [("a.avro", "n >= 0", ROWS), ("empty.avro", "n < 0", [])]:
        with open(store(pig, name, condition), "rb") as file:
            assert list(fastavro.reader(file)) == expected


def test_duckdb_reads_the_json_in_a_csv_field(pig: Pig) -> None:
    (pig.folder / "in").write_text('1\ta "b"\n1\tc\n')
    pig.run("A = LOAD 'in' AS (n:int, s:chararray); STORE (GROUP A BY n) INTO 'a.csv' USING AutoStorage();")
    found = duckdb.sql(f"SELECT A::JSON::STRUCT(n INT, s TEXT)[] FROM '{pig.folder}/a.csv'").fetchall()
    assert found == [([{"n": 1, "s": 'a "b"'}, {"n": 1, "s": "c"}],)]
