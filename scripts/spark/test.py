#!/usr/bin/env python3
"""Tests of `pig -x spark` on a real standalone cluster. They need pyspark from pip, and Java.

    test.py [unittest's arguments]

PIG names the binary, which is otherwise the debug build. With EVERY=1, all the conformance cases run.
"""
from __future__ import annotations

import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import standalone
from standalone import wait_until

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
PIG = os.environ.get("PIG", str(PROJECT / "target/debug/pig"))
ROWS = 20_000
# The input then makes about six tasks of four splits.
SIZES = ["-Dpig.exec.split.size=16KB", "-Dpig.maxCombinedSplitSize=65536", "-Dspark.default.parallelism=4", "-Dpig.exec.small.input=0"]
PRELUDE = """REGISTER 'probes.py' USING streaming_python AS probes;
rows = LOAD 'rows.tsv' AS (id:int, key:chararray, amount:int);
keys = LOAD 'keys.tsv' AS (key:chararray, label:chararray);
"""
# Each row's chance decides which partition it goes to. `drawn` and `shuffled` must come out with the same rows.
BY_CHANCE = """drawn = FOREACH (SAMPLE (FILTER rows BY (chararray)probes.{early} IS NOT NULL) 0.5) GENERATE id, {chance} AS chance;
STORE drawn INTO 'out/drawn';
regrouped = FOREACH (GROUP drawn BY chance) GENERATE FLATTEN(drawn), RANDOM() AS again;
shuffled = FOREACH (FILTER regrouped BY (chararray)probes.{late} IS NOT NULL) GENERATE id, chance, again;
STORE shuffled INTO 'out/shuffled';
ranked = RANK shuffled BY again, id;
STORE ranked INTO 'out/ranked';
"""

cluster: standalone.Cluster


def setUpModule() -> None:
    global cluster
    folder = unittest.enterModuleContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    cluster = unittest.enterModuleContext(standalone.running(Path(folder)))


class SparkTest(unittest.TestCase):
    environment: dict[str, str]

    def setUp(self) -> None:
        cluster.replace_dead_workers()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy(HERE / "probes.py", self.folder)
        # Two rows in three have one key, and a few have none.
        keys = ("hot" if id % 3 else f"k{id * 7919 % 500}" if id % 99 else "" for id in range(ROWS))
        (self.folder / "rows.tsv").write_text("".join(f"{id}\t{key}\t{id * 31 % 1000:06}\n" for id, key in enumerate(keys)))
        (self.folder / "keys.tsv").write_text("hot\ta\nhot\tb\n" + "".join(f"k{n}\tlabel{n}\n" for n in range(250, 750)))

    def start(self, script: str, *options: str) -> subprocess.Popen[str]:
        (self.folder / "script.pig").write_text(PRELUDE + script)
        command = [PIG, "-x", "spark", *SIZES, *options, "script.pig"]
        pig = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(pig.terminate)
        return pig

    def finish(self, pig: subprocess.Popen[str], status: int = 0) -> tuple[str, str]:
        output, messages = pig.communicate(timeout=600)
        self.assertEqual(pig.returncode, status, messages)
        return output, messages

    def parts(self, folder: str) -> list[list[str]]:
        return [part.read_text().splitlines() for part in sorted((self.folder / folder).glob("part-*"))]

    def stored(self, folder: str) -> list[str]:
        return [line for part in self.parts(folder) for line in part]

    def assert_nothing_left(self) -> None:
        wait_until(lambda: not list(self.folder.rglob("._temporary*")), "unfinished files to go", 30)

    def assert_same_draws(self) -> None:
        drawn, shuffled, ranked = ([line.split("\t") for line in self.stored(f"out/{name}")] for name in ("drawn", "shuffled", "ranked"))
        self.assertAlmostEqual(len(drawn) / ROWS, 0.5, delta=0.05)
        self.assertEqual(len({row[0] for row in drawn}), len(drawn))
        self.assertTrue(sorted(drawn) == sorted(row[:2] for row in shuffled))
        in_order = sorted(shuffled, key=lambda row: (float(row[2]), int(row[0])))
        self.assertTrue(ranked == [[str(rank), *row] for rank, row in enumerate(in_order, 1)])
        self.assert_nothing_left()


class InOneApplication(SparkTest):
    @classmethod
    def setUpClass(cls) -> None:
        cls.environment = cls.enterClassContext(standalone.one_application(cluster, cluster.folder / "application"))

    def test_conformance_cases(self) -> None:
        command = ["cargo", "test", "--locked", "--test", "spark", "--", "--ignored", "--nocapture"]
        self.assertEqual(subprocess.run(command, cwd=PROJECT, env={"EVERY": "30", **self.environment}, check=False).returncode, 0)

    def test_a_report_has_what_all_tasks_counted_and_a_strict_job_stores_nothing(self) -> None:
        function = "from pig_util import increment_counter\ndef seen(id):\n    increment_counter('rows', 'seen')\n"
        (self.folder / "counting.py").write_text(function)
        script = """REGISTER 'counting.py' USING streaming_python AS counting;
            STORE (FOREACH rows GENERATE counting.seen(id), (int)key) INTO 'out';"""

        _, messages = self.finish(self.start(script, "--strict"), 2)
        self.assertIn("it is strict", messages)
        self.assertFalse((self.folder / "out").exists())
        self.assert_nothing_left()

        self.finish(self.start(script, "--report", "run.json", "-Dpig.null.markers=hot"))
        report = json.loads((self.folder / "run.json").read_text())
        self.assertEqual(report["counters"], {"rows": {"seen": ROWS}})
        self.assertEqual([report["totals"][name] for name in ("rows_read", "rows_written")], [ROWS, ROWS])
        self.assertEqual(report["totals"]["bytes_read"], (self.folder / "rows.tsv").stat().st_size)
        self.assertEqual(report["totals"]["bytes_written"], sum(part.stat().st_size for part in self.folder.glob("out/part-*")))
        unmarked = sum(1 for id in range(0, ROWS, 3) if id % 99)
        self.assertEqual([(warning["kind"], warning["rows"]) for warning in report["warnings"]], [("cast", unmarked)])

    def compare_with_local(self, ordered: dict[str, str], unordered: dict[str, str], *options: str) -> None:
        script = "".join(f"{name} = {body}; STORE {name} INTO '$OUT/{name}';\n" for name, body in {**ordered, **unordered}.items())
        self.finish(self.start(script, *options, "-p", "OUT=local", "-x", "local"))
        self.finish(self.start(script, *options, "-p", "OUT=out"))
        for name in {**ordered, **unordered}:
            ours, local = (self.stored(f"{place}/{name}") for place in ("out", "local"))
            self.assertTrue(local and (ours == local if name in ordered else Counter(ours) == Counter(local)), name)
            self.assertGreater(len(self.parts(f"out/{name}")), 1, f"{name} was written by one task")
        self.assert_nothing_left()

    def test_every_operator_is_spread_over_tasks_and_gives_the_local_rows(self) -> None:
        ordered = {
            "by_key": "ORDER rows BY key DESC",
            "numbered": "RANK rows",
            "ranked": "RANK rows BY key",
            "dense_ranks": "RANK rows BY amount DESC DENSE",
            "first_rows": "LIMIT rows 9000",
            "copied": "JOIN rows BY key LEFT, keys BY key USING 'replicated'",
            "total": "FOREACH (GROUP rows BY id % 3000) GENERATE group, SUM(rows.id); total = ORDER total BY $1, $0",
            "scaled": "FOREACH (GROUP rows ALL) GENERATE MAX(rows.id) AS id; scaled = FOREACH rows GENERATE scaled.id - id",
            "piped": "STREAM rows THROUGH `tr a-z A-Z`",
        }
        unordered = {
            "bags": "GROUP rows BY amount",
            "both": "COGROUP rows BY key, keys BY key",
            "pairs": "DISTINCT (FOREACH rows GENERATE key, amount)",
            "outer_join": "JOIN rows BY key FULL, keys BY key",
            "together": "UNION rows, keys",
        }
        self.compare_with_local(ordered, unordered)
        self.assertLess(max(map(len, self.parts("out/by_key"))), ROWS / 2, "one task has sorted the common key")

    def test_a_hot_key_and_a_cross_are_shared_among_tasks_when_nothing_fits_in_memory(self) -> None:
        joins = {
            "hinted": "JOIN rows BY key LEFT, keys BY key USING 'skewed'",
            "crossed": "CROSS rows, (LIMIT keys 2)",
        }
        self.compare_with_local({}, joins, "-Dpig.memory.limit=1", "-Dpig.exec.split.size=32KB")
        for name in joins:
            self.assertLess(max(map(len, self.parts(f"out/{name}"))), len(self.stored(f"out/{name}")) / 2, name)

    def test_an_order_straight_after_a_load_keeps_ties_in_order_and_shares_them_out(self) -> None:
        self.compare_with_local({"by_key": "ORDER (FILTER rows BY amount > 99) BY key"}, {})
        self.assertLess(max(map(len, self.parts("out/by_key"))), ROWS / 2)

    def test_parallel_gives_the_number_of_parts(self) -> None:
        self.finish(self.start("STORE (ORDER rows BY id PARALLEL 3) INTO 'large'; STORE (DISTINCT (LIMIT keys 9) PARALLEL 2) INTO 'small';"))
        self.assertEqual([len(self.parts(name)) for name in ("large", "small")], [3, 2])

    def test_warnings_and_counts_come_from_all_tasks(self) -> None:
        _, messages = self.finish(self.start("bad = LOAD 'rows.tsv' AS (id, key:int); STORE bad INTO 'out';"))
        bad = sum(1 for line in (self.folder / "rows.tsv").read_text().splitlines() if line.split("\t")[1])
        self.assertRegex(messages, rf"(?s)warning: {bad} rows .*'hot', at rows.tsv:2.*read {ROWS} rows, wrote {ROWS}, 1 warning,")

    def test_functions_and_commands_run_from_shipped_copies(self) -> None:
        (self.folder / "where.sh").write_text("cat >/dev/null; realpath where.sh\n")
        script = "one = LIMIT rows 1; DUMP (FOREACH one GENERATE probes.own_path(id)); DUMP (STREAM one THROUGH `sh where.sh`);"
        output, _ = self.finish(self.start(script))
        shipped = rf"\({re.escape(str(cluster.folder))}/\S+"
        self.assertRegex(output, rf"^{shipped}/probes.py\)\n{shipped}/where.sh\)\n$")

    def test_java_functions_loaders_and_storers_need_nothing_installed_on_the_workers(self) -> None:
        self.environment = {**self.environment, "XDG_DATA_HOME": str(self.folder), "XDG_CACHE_HOME": str(self.folder)}
        sources = map(str, (PROJECT / "tests/data/java/shop").iterdir())
        for command in (
            [PIG, "-install-java"],
            ["javac", "-cp", "tamworth/java/*", "-d", "classes", *sources],
            ["jar", "cf", "shop.jar", "-C", "classes", "."],
        ):
            subprocess.run(command, cwd=self.folder, env=self.environment, check=True, capture_output=True)
        script = r"""REGISTER shop.jar; STORE (FOREACH rows GENERATE id) INTO 'pairs' USING shop.Pairs\$Storer();
            back = LOAD 'pairs' USING shop.Pairs\$Loader() AS (name:chararray, value:long);
            DUMP (FOREACH (GROUP back BY shop.Functions\$Twice(name)) GENERATE group, SUM(back.value));"""
        output, _ = self.finish(self.start(script, "-Dspark.default.parallelism=1"))
        self.assertEqual(output, f"(idid,{sum(range(ROWS))})\n")
        self.assertGreater(len(list((self.folder / "pairs").glob("part-*"))), 1)

    def test_hive_tables_are_written_and_read_by_tasks(self) -> None:
        self.environment = {**self.environment, "HOME": str(self.folder)}
        script = """sql CREATE TABLE amounts (id INT, amount INT) PARTITIONED BY (side STRING) STORED AS ORC;
            STORE (FOREACH rows GENERATE id, amount, (id % 2 == 0 ? 'even' : 'odd') AS side) INTO 'amounts' USING HCatStorer();
            back = LOAD 'amounts' USING HCatLoader();
            DUMP (ORDER (FOREACH (GROUP back BY side) GENERATE group, SUM(back.id)) BY $0);"""
        output, _ = self.finish(self.start(script, f"-Dhive.metastore.warehouse.dir={self.folder}/warehouse"))
        self.assertEqual(output, f"(even,{sum(range(0, ROWS, 2))})\n(odd,{sum(range(1, ROWS, 2))})\n")
        self.assertGreater(len(list(self.folder.glob("warehouse/**/side=odd/*"))), 1)

    def test_a_failing_task_shows_our_error(self) -> None:
        _, messages = self.finish(self.start("ASSERT rows BY id != 15000, 'no such id';\nSTORE rows INTO 'out';"), 2)
        self.assertRegex(messages, r"(?s)error: [^\n]*no such id.*script.pig:4")
        self.assertNotRegex(messages, r"org\.apache|Traceback")
        self.assertFalse((self.folder / "out").exists())
        self.assert_nothing_left()

    def start_and_kill_a_worker(self, chance: str) -> subprocess.Popen[str]:
        """Each worker holds blocks of the first shuffle, and tasks are reading them."""
        pig = self.start(BY_CHANCE.format(early="on_both_workers(id)", chance=chance, late="gate(id)"))
        wait_until(lambda: (self.folder / "waiting").exists() or pig.poll() is not None, "the shuffle")
        standalone.kill(cluster.workers["localhost"])
        (self.folder / "open").touch()
        return pig

    def test_a_worker_that_dies_in_a_shuffle_loses_and_repeats_no_row(self) -> None:
        self.finish(self.start_and_kill_a_worker("RANDOM()"))
        self.assertGreater(max(Counter((self.folder / "read").read_text().split()).values()), 1, "no task ran again")
        self.assert_same_draws()

    def test_a_task_that_gives_other_rows_the_second_time_fails_the_job(self) -> None:
        _, messages = self.finish(self.start_and_kill_a_worker("probes.unrepeatable(id)"), 2)
        self.assertIn("gave other rows than before", messages)
        self.assertFalse((self.folder / "out").exists())


class InItsOwnApplication(SparkTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment = cluster.environment
        wait_until(lambda: not cluster.state()["activeapps"], "an idle cluster")
        self.earlier = len(cluster.state()["completedapps"])

    def assert_one_application_has_ended(self) -> None:
        wait_until(lambda: not cluster.state()["activeapps"], "the application to end", 30)
        self.assertEqual(len(cluster.state()["completedapps"]), self.earlier + 1)

    def test_speculative_attempts_lose_and_repeat_no_row(self) -> None:
        settings = "SET spark.speculation true; SET spark.speculation.quantile 0.5; SET spark.speculation.efficiency.enabled false;\n"
        late = "straggle((id < 40 ? 500 : 0), 'late')"
        self.finish(self.start(settings + BY_CHANCE.format(early="straggle(id, 'early')", chance="RANDOM()", late=late)))
        self.assertTrue((self.folder / "early").exists() and (self.folder / "late").exists())
        self.assert_same_draws()

    def test_ctrl_c_ends_the_application_and_stores_nothing(self) -> None:
        pig = self.start("STORE (FOREACH rows GENERATE probes.gate(id)) INTO 'out';")
        wait_until((self.folder / "waiting").exists, "a task")
        pig.send_signal(signal.SIGINT)
        self.assertIn("interrupted", self.finish(pig, 130)[1])
        self.assert_one_application_has_ended()
        self.assert_nothing_left()
        self.assertFalse((self.folder / "out").exists())

    def test_grunt_keeps_one_application_through_ctrl_c(self) -> None:
        ours, theirs = pty.openpty()
        environment = {**self.environment, "HOME": str(self.folder), "TERM": "dumb"}
        command = ["setsid", "--ctty", PIG, "-x", "spark"]
        pig = subprocess.Popen(command, cwd=self.folder, env=environment, stdin=theirs, stdout=theirs, stderr=theirs)
        self.addCleanup(pig.terminate)

        def type_and_expect(keys: str, pattern: str) -> None:
            os.write(ours, keys.encode())
            shown = ""
            while not re.search(f"(?s){pattern}.*grunt> ", shown):
                self.assertTrue(select.select([ours], [], [], 180)[0], shown)
                shown += os.read(ours, 4096).decode(errors="replace")

        type_and_expect("", "")
        type_and_expect(PRELUDE.replace("\n", " ") + "DUMP (FOREACH (GROUP rows ALL) GENERATE COUNT(rows));\n", rf"\({ROWS}\)")
        os.write(ours, b"DUMP (FOREACH rows GENERATE probes.gate(id));\n")
        wait_until((self.folder / "waiting").exists, "a task")
        type_and_expect("\x03", "interrupted")
        type_and_expect("SET spark.executor.memory 2g; DUMP (LIMIT keys 1);\n", r"too late.*\(hot,a\)")
        os.write(ours, b"quit\n")
        self.assertEqual(pig.wait(timeout=60), 0)
        self.assert_one_application_has_ended()


if __name__ == "__main__":
    unittest.main(verbosity=2)
