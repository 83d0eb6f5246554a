"""Commits under a failing disk, and under SIGKILL: strace injects a fault into each call of a kind in turn."""
from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Pig

TABLES = """CREATE TABLE a (n INT); CREATE TABLE b (n INT) PARTITIONED BY (p INT);
            INSERT INTO a VALUES (1); INSERT INTO b VALUES (2, 1)"""
MULTI_INSERT = "FROM a INSERT OVERWRITE TABLE a SELECT 10 INSERT OVERWRITE TABLE b SELECT 20, 1 INSERT INTO b SELECT 30, 2"
RENAMES = "rename,renameat,renameat2"


def hive(folder: Path, statements: str, *strace: str) -> subprocess.CompletedProcess[str]:
    tracer = ["strace", "--follow-forks", "--decode-fds=path", "--output=trace", *strace] if strace else []
    command = [*tracer, os.environ["PIG"], "-Dpig.exec.threads=1", "hive", "-e", statements]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def rows(folder: Path, statements: str) -> list[str]:
    run = hive(folder, statements)
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


def under_faults(pig: Pig, statements: str, calls: str, fault: str) -> Iterator[tuple[Path, int]]:
    """Each folder in which the statements have met the fault, and their exit code there."""
    clean = pig.folder / "clean"
    (clean / "in").mkdir(parents=True)
    (clean / "in/rows").write_text("5\n")
    rows(clean, TABLES)

    for number in range(1, 500):
        folder = shutil.copytree(clean, pig.folder / str(number))
        run = hive(folder, statements, f"--inject={calls}:{fault}:when={number}")
        assert "panicked" not in run.stderr
        if not re.search(r"\(INJECTED\)|killed by SIGKILL", (folder / "trace").read_text()):
            assert number > 1 and run.returncode == 0, run.stderr
            return
        yield folder, run.returncode
    pytest.fail("the faults never ended")


@pytest.mark.parametrize("first", ["a", "b"])
@pytest.mark.parametrize("calls", [RENAMES, "fsync", "unlink,unlinkat"])
def test_a_killed_multi_insert_reaches_all_of_its_tables_or_none(pig: Pig, calls: str, first: str) -> None:
    for folder, _ in under_faults(pig, MULTI_INSERT, calls, "signal=KILL"):
        rows(folder, f"SELECT n FROM {first}")
        assert rows(folder, "SELECT n FROM b ORDER BY n; SELECT n FROM a") in (["2", "1"], ["20", "30", "10"])


@pytest.mark.parametrize("calls", [RENAMES, "statx", "fsync", "mkdir", "getdents64", "unlink,unlinkat"])
def test_a_multi_insert_that_meets_an_error_says_what_it_has_done(pig: Pig, calls: str) -> None:
    for folder, code in under_faults(pig, MULTI_INSERT, calls, "error=EIO"):
        found = rows(folder, "SELECT n FROM a; SELECT n FROM b ORDER BY n")
        assert found == (["10", "20", "30"] if code == 0 else ["1", "2"]), folder


def test_an_error_in_a_rename_and_in_the_stat_after_it_is_not_taken_for_a_move(pig: Pig) -> None:
    overwrite = "INSERT OVERWRITE TABLE a SELECT 10"
    hits = 0
    for folder, _ in under_faults(pig, overwrite, RENAMES, "error=EIO"):
        # The same again, now also with the first stat that followed the failed rename.
        before = (folder / "trace").read_text().partition("(INJECTED)")[0].splitlines()
        own_thread = [line for line in before if line.split()[0] == before[-1].split()[0]]
        stat = 1 + sum(" statx(" in line for line in own_thread)
        again = shutil.copytree(pig.folder / "clean", folder.with_suffix(".again"))
        faults = [f"--inject={RENAMES}:error=EIO:when={folder.name}", f"--inject=statx:error=EIO:when={stat}"]

        code = hive(again, overwrite, *faults).returncode
        hits += (again / "trace").read_text().count("(INJECTED)") > 1
        assert rows(again, "SELECT n FROM a") == (["10"] if code == 0 else ["1"])
    assert hits >= 2


@pytest.mark.parametrize("calls", [RENAMES, "fsync"])
def test_a_killed_create_table_as_select_leaves_no_rows_for_a_later_table(pig: Pig, calls: str) -> None:
    for folder, _ in under_faults(pig, "CREATE TABLE c AS SELECT n FROM a", calls, "signal=KILL"):
        if "c" in rows(folder, "SHOW TABLES"):
            assert rows(folder, "SELECT * FROM c") == ["1"]
            assert "pig.commit" not in rows(folder, "SHOW TBLPROPERTIES c")
        else:
            assert rows(folder, "CREATE TABLE c (other STRING); SELECT * FROM c") == []


@pytest.mark.parametrize("fault", ["error=EIO", "signal=KILL"])
@pytest.mark.parametrize("calls", [RENAMES, "fsync", "write"])
def test_load_data_keeps_its_source_until_the_table_has_it(pig: Pig, calls: str, fault: str) -> None:
    for folder, code in under_faults(pig, "LOAD DATA INPATH 'in' INTO TABLE b PARTITION (p=3)", calls, fault):
        is_loaded = rows(folder, "SELECT n FROM b WHERE p = 3") == ["5"]
        assert is_loaded or (code != 0 and (folder / "in/rows").read_text() == "5\n")


def test_load_data_syncs_the_copy_the_journal_and_the_folders_before_it_deletes(pig: Pig) -> None:
    (pig.folder / "source").write_text("5\n")
    rows(pig.folder, TABLES)
    load = "LOAD DATA INPATH 'source' INTO TABLE b PARTITION (p=3)"
    assert hive(pig.folder, load, f"--trace=fsync,unlink,{RENAMES}", "--successful-only").returncode == 0

    steps = [
        r"fsync\(.*/new/p=3/0/\.tmp",
        r"fsync\(.*/new/p=3/0>",
        r"fsync\(.*/\.pig-commit-\w+/\.tmp",
        r"rename.*journal\.json",
        r"fsync\(.*/\.pig-commit-\w+>",
        r"rename.*/b/p=3/source",
        r"fsync\(.*/warehouse/b>",
        r"fsync\(.*/warehouse/b/p=3>",
        r"unlink.*journal\.json",
        r"unlink\(\"[^\"]*/source\"",
    ]
    assert re.search(r".*\n(?:.*\n)*?.*".join(steps), (pig.folder / "trace").read_text())


@pytest.mark.parametrize("calls", [RENAMES, "statx", "fsync"])
def test_folders_of_one_job_are_replaced_together(pig: Pig, calls: str) -> None:
    script = "A = LOAD 'in'; STORE A INTO 'x' USING PigStorage('-overwrite'); STORE A INTO 'y' USING PigStorage('-overwrite');"
    (pig.folder / "in").write_text("new\n")
    for number in range(1, 200):
        for name in "xy":
            shutil.rmtree(pig.folder / name, ignore_errors=True)
            (pig.folder / name).mkdir()
            (pig.folder / name / "part-m-00000").write_text("old\n")

        tracer = ["strace", "--follow-forks", "--output=trace", f"--inject={calls}:error=EIO:when={number}"]
        code = subprocess.run([*tracer, os.environ["PIG"], "-e", script], cwd=pig.folder, check=False).returncode
        found = {part.read_text() for name in "xy" for part in pig.parts(name)}
        # Code 3 says that the outputs are stored, and that only removing an old one has failed.
        assert found == {"new\n" if code in (0, 3) else "old\n"} and len(pig.parts("x") + pig.parts("y")) == 2
        if "(INJECTED)" not in (pig.folder / "trace").read_text():
            assert number > 1
            return
    pytest.fail("the faults never ended")


@pytest.mark.parametrize("swaps", [True, False])
@pytest.mark.parametrize("name", ["x", "x.tsv"])
def test_a_later_run_keeps_what_a_killed_one_was_replacing(pig: Pig, name: str, swaps: bool) -> None:
    """Some file systems cannot swap two names, and there the old output is for a moment under a hidden name alone."""
    storer = "PigStorage" if name == "x" else "AutoStorage"
    script = f"A = LOAD '../in'; STORE A INTO '{name}' USING {storer}('-overwrite'); STORE A INTO 'y';"
    (pig.folder / "in").write_text("new\n")

    for number in range(1, 20):
        folder = pig.folder / str(number)
        old = folder / name / "part-m-00000" if name == "x" else folder / name
        old.parent.mkdir(parents=True)
        old.write_text("old\n")

        faults = [f"--inject=rename:signal=KILL:when={number}", *([] if swaps else ["--inject=renameat2:error=EINVAL"])]
        tracer = ["strace", "--follow-forks", "--output=../trace", *faults]
        code = subprocess.run([*tracer, os.environ["PIG"], "-e", script], cwd=folder, check=False).returncode
        Pig(folder).run("A = LOAD '../in'; STORE A INTO 'later';")

        has_old = any(path.is_file() and path.read_text() == "old\n" for path in folder.rglob("*"))
        assert has_old or (folder / "y").exists()
        assert not list(folder.glob("._temporary*"))
        if code == 0:
            assert number > 2 and not has_old
            return
    pytest.fail("the faults never ended")
