"""Random queries with windows, subqueries, grouping sets and set operations, in the SQL that Hive and DuckDB share.

SEEDS says how many sets of tables and queries are tried.
"""
import os
import random

import duckdb
import pytest

QUERIES_FOR_A_SEED = 60
TABLES = ("r", "s", "t")
MODES = [[], ["-t", "all"], ["-Dpig.memory.limit=0", "-Dpig.exec.batch.rows=2", "-Dpig.exec.small.input=0"]]


class Generator(random.Random):
    """Each table has a unique `id`, and small numbers `a` and `b` that may be null."""

    def tables(self):
        for name in TABLES:
            number = lambda: self.choice(["NULL", 0, 1, 1, 2, 3, 5])
            rows = ", ".join(f"({at}, {number()}, {number()})" for at in range(self.randint(1, 12)))
            yield f"CREATE TABLE {name} (id INT, a INT, b INT)"
            yield f"INSERT INTO {name} VALUES {rows}"

    def some(self, text):
        return self.choice(["", text])

    def value(self, table):
        return self.choice([f"{table}.a", f"{table}.b", f"{table}.a + {table}.b", f"{table}.id"])

    def aggregate(self, table, may_be_distinct=True):
        distinct = self.choice(["", "", "DISTINCT "]) if may_be_distinct else ""
        return self.choice(["count(*)", *(f"{name}({distinct}{self.value(table)})" for name in ("count", "sum", "min", "max"))])

    def comparator(self):
        return self.choice(["=", "=", "<>", "<", ">=", ">"])

    def sort_key(self, value):
        return f"{value}{self.some(' DESC')} NULLS {self.choice(['FIRST', 'LAST'])}"

    def frame(self, unit):
        distances = sorted(self.choices(range(-3, 4), k=2))
        edges = [f"{-far} PRECEDING" if far < 0 else f"{far} FOLLOWING" if far else "CURRENT ROW" for far in distances]
        return f"{unit} BETWEEN {self.choice([edges[0], 'UNBOUNDED PRECEDING'])} AND {self.choice([edges[1], 'UNBOUNDED FOLLOWING'])}"

    def window_call(self):
        value = self.value("x")
        partition = self.some(f"PARTITION BY {self.value('x')}")
        with_ties = f"{partition} ORDER BY {self.sort_key(self.value('x'))}"
        unique = f"{with_ties}, x.id"

        return self.choice([
            f"{self.aggregate('x')} OVER ({partition})",
            f"{self.aggregate('x', False)} OVER ({with_ties} {self.some(self.frame('RANGE'))})",
            f"{self.aggregate('x', False)} OVER ({unique} {self.frame('ROWS')})",
            f"{self.choice(['rank', 'dense_rank'])}() OVER ({with_ties})",
            f"CAST(floor(1009 * {self.choice(['percent_rank', 'cume_dist'])}() OVER ({with_ties})) AS INT)",
            f"{self.choice(['row_number()', f'ntile({self.randint(1, 5)})'])} OVER ({unique})",
            f"{self.choice(['lead', 'lag'])}({value}, {self.randint(0, 3)}{self.some(', x.b')}) OVER ({unique})",
            f"{self.choice(['first', 'last'])}_value({value}{self.some(' IGNORE NULLS')}) OVER ({unique} {self.frame('ROWS')})",
        ])

    def source(self, outer, inner):
        """A FROM and a WHERE, which may read the outer row, and have subqueries of its own."""
        conditions = [f"{self.value(inner)} {self.comparator()} {self.value(outer)}" for _ in range(self.randint(0, 2))]
        if len(inner) < 3 and self.random() < 0.2:
            conditions.append(self.test(inner))
        joined = self.choice([" AND ", " AND ", " OR "]).join(conditions)
        return f"FROM {self.choice(TABLES)} {inner} WHERE {joined or 'true'}"

    def scalar(self, outer):
        inner = outer + "y"
        having = self.some(self.some(" HAVING count(*) > 1"))
        return self.choice([
            f"(SELECT {self.aggregate(inner)}{self.some(f' + {outer}.a')} {self.source(outer, inner)}{having})",
            f"(SELECT {self.value(self.choice([inner, outer]))} FROM {self.choice(TABLES)} {inner} WHERE {inner}.id = {outer}.b)",
        ])

    def test(self, outer):
        inner = outer + "y"
        source = self.source(outer, inner)
        query = self.choice([
            f"SELECT {self.value(inner)} {source}",
            f"SELECT {self.aggregate(inner)} {source}",
            f"SELECT {self.aggregate(inner)} {source} GROUP BY {inner}.b{self.some(f' HAVING count(*) > {outer}.a')}",
        ])
        return self.some("NOT ") + self.choice([
            f"EXISTS ({query})",
            f"{self.value(outer)} {self.some('NOT ')}IN ({query})",
            f"{self.value(outer)} {self.comparator()} {self.choice(['ANY', 'ALL'])} ({query})",
            f"{self.value(outer)} {self.comparator()} {self.scalar(outer)}",
        ])

    def query(self):
        table = f"FROM {self.choice(TABLES)} x"
        sets = self.choice(["ROLLUP (a, b)", "CUBE (a, b)", "GROUPING SETS ((a, b), (b), ())", "GROUPING SETS (a, b)"])
        operator = self.choice(["INTERSECT", "EXCEPT", "UNION"]) + self.some(" ALL")
        columns = self.choice(["a", "a, b"])

        return self.choice([
            f"SELECT id, {self.window_call()}, {self.window_call()} {table}",
            f"SELECT id, {self.window_call()} {table} WHERE {self.test('x')} QUALIFY {self.window_call()} > 1",
            f"SELECT id, {self.scalar('x')}, {self.test('x')} {table}",
            f"SELECT id {table} WHERE {self.test('x')} {self.choice(['AND', 'OR'])} {self.test('x')}",
            f"SELECT id, sum({self.scalar('x')}) {table} GROUP BY id, a, b HAVING {self.test('x')}",
            f"SELECT a, b, grouping(a, b), {self.aggregate('x')} {table} WHERE id > {self.randint(0, 9)} GROUP BY {sets}",
            f"SELECT {columns} {table} {operator} SELECT {columns} FROM {self.choice(TABLES)}",
        ])


def printed(row):
    return "\t".join("NULL" if value is None else str(value).lower() for value in row)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", len(MODES)))))
def test_random_queries_give_duckdbs_rows(pig, seed):
    generator, duck = Generator(seed), duckdb.connect()
    tables = ";".join(generator.tables())
    queries = [generator.query() for _ in range(QUERIES_FOR_A_SEED)]
    duck.execute(tables)

    script = ";\nSET mark;\n".join([tables, *queries])
    outputs = "\n".join(["", *pig.run(script, *MODES[seed % len(MODES)], "hive")]).split("\nmark is not defined")

    for query, output in zip(queries, outputs[1:], strict=True):
        assert sorted(output.splitlines()[1:]) == sorted(map(printed, duck.execute(query).fetchall())), f"{tables};\n{query}"
