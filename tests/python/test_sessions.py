"""Errors, warnings, interrupts, and the life of the process behind a session."""
import gc
import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import tamworth

ENDLESS = "n = LOAD 'bids.tsv'; waiting = STREAM n THROUGH `touch started; sleep 1000`; STORE waiting INTO 'out';"


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(int(process))], capture_output=True, text=True, check=False).stdout
    return state.strip()[:1] in ("", "Z")


def process_of(session, folder):
    (folder / "parent.sh").write_text("echo $PPID")
    (printed,) = session.query("sh sh parent.sh")
    return int(printed)


def test_an_error_has_the_programs_message_and_a_position(pig):
    with pytest.raises(tamworth.ScriptError) as caught:
        pig.run("all_bids = bids;\nbig = FILTER bids BY bidd > 5;")

    error = caught.value
    assert error.position[1:] == (2, 22) and "bidd" in error.message
    assert str(error).startswith(f"error: {error.message}") and "FILTER bids BY bidd > 5" in str(error)
    assert len(pig["bids"]) == 4


def test_a_position_is_in_the_statement_as_it_was_written(pig):
    with pytest.raises(tamworth.ScriptError) as caught:
        pig.run("f = FILTER bids BY bidder == '$who' AND bidd > 5;", who="a long\nname")
    assert caught.value.position[1:] == (1, 41)


def test_an_unknown_alias_and_a_missing_input(pig):
    with pytest.raises(tamworth.ScriptError, match="bids"):
        pig["bidz"]
    with pytest.raises(tamworth.PigError, match="nowhere"):
        pig.run("r = LOAD 'nowhere'; DUMP r;")


def test_standard_input_is_refused_and_not_taken_for_empty(pig):
    with pytest.raises(tamworth.PigError, match="belongs to the Python program"):
        pig.run("r = LOAD '-'; DUMP r;")


def test_warnings_are_pythons_and_name_the_callers_line(pig, capfd):
    pig.run("numbers = FOREACH bids GENERATE (int) bidder;")
    with pytest.warns(tamworth.PigWarning, match="4 rows") as caught:
        assert list(pig["numbers"]) == [(None,)] * 4

    assert [warning.filename for warning in caught] == [__file__]
    assert capfd.readouterr() == ("", "")


def test_a_warning_that_is_made_an_error_leaves_the_session_whole(pig):
    with warnings.catch_warnings(), pytest.raises(tamworth.PigWarning):
        warnings.simplefilter("error")
        pig.run("numbers = FOREACH bids GENERATE (int) bidder; DUMP numbers;")
    assert len(pig["bids"]) == 4


def test_strict_sessions_and_settings(tmp_path):
    (tmp_path / "in.txt").write_text("N/A\nx\n")
    with tamworth.Session(tmp_path, {"pig.null.markers": "N/A"}, strict=True) as pig:
        with pytest.raises(tamworth.JobError), pytest.warns(tamworth.PigWarning, match="1 row"):
            pig.run("r = LOAD 'in.txt' AS (n:int); STORE r INTO 'out';")
        with pytest.raises(tamworth.PigError, match=r"pig\.memory\.limit"):
            pig.set("pig.memory.limit", "lots")
    assert not (tmp_path / "out").exists()


def test_run_prints_and_query_returns(pig, capsys):
    pig.run("few = LIMIT bids 1; DUMP few;")
    assert capsys.readouterr().out == "(a,10)\n"

    rows, schema, plan = pig.query("DUMP few; DESCRIBE few; EXPLAIN few;")
    assert list(rows) == [("a", 10)] and list(schema) == [("bidder", "chararray"), ("bid", "int")]
    assert isinstance(plan, tamworth.Text) and "bids.tsv" in plan
    assert list(pig) == ["bids", "few"]


def test_a_relation_is_the_alias_as_it_was(pig):
    before = pig["bids"]
    pig.run("bids = LIMIT bids 1;")
    assert (len(before), len(pig["bids"])) == (4, 1)


def test_hive_tables_take_a_frames_rows(pig):
    pig.register("frame", {"n": [1, 2]})
    assert list(pig.sql("CREATE TABLE numbers AS SELECT * FROM frame")) == []
    assert list(pig.sql("SELECT sum(n) FROM numbers")) == [(3,)]


def interrupt_once(is_ready):
    wait_until(is_ready)
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("job", [ENDLESS, "s = FOREACH bids GENERATE spin(bid); STORE s INTO 'out';"])
def test_ctrl_c_stops_the_job_and_keeps_the_session(pig, tmp_path, job):
    @pig.function
    def spin(bid) -> int:
        (tmp_path / "started").touch()
        while bid:
            pass
        return bid

    pig.register("frame", {"n": [0]})
    earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor() as threads, pytest.raises(KeyboardInterrupt):
        threads.submit(interrupt_once, (tmp_path / "started").exists)
        pig.run(job)
    signal.signal(signal.SIGINT, earlier_handler)

    assert sorted(path.name for path in tmp_path.iterdir() if path.name != "home") == ["bids.tsv", "started"]
    pig.run("after = FOREACH frame GENERATE spin(n);")
    assert list(pig["after"]) == [(0,)] and len(pig["bids"]) == 4


def test_threads_share_a_session(pig):
    def total(number):
        pig.register(f"rows{number}", {"n": range(number + 1)})
        return list(pig.sql(f"SELECT sum(n) FROM rows{number}"))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(total, range(20))) == [[(sum(range(number + 1)),)] for number in range(20)]


def test_the_process_lasts_as_long_as_a_relation_does(tmp_path):
    pig = tamworth.Session(tmp_path)
    pig.register("rows", {"n": [1]})
    process, rows = process_of(pig, tmp_path), pig["rows"]

    del pig
    assert list(rows) == [(1,)] and not has_ended(process)
    del rows
    gc.collect()
    assert has_ended(process)


def test_a_closed_or_killed_session_says_so(pig, tmp_path):
    with tamworth.Session(tmp_path) as closed:
        pass
    with pytest.raises(tamworth.PigError, match="closed"):
        closed.run("pwd")

    os.kill(process_of(pig, tmp_path), signal.SIGKILL)
    with pytest.raises(tamworth.PigError, match="pig has ended"):
        pig.run("pwd")


def test_a_job_ends_with_a_program_that_is_killed(pig, tmp_path):
    (tmp_path / "parent.sh").write_text("echo $PPID >pid")
    source = f"import tamworth\npig = tamworth.Session()\npig.run('sh sh parent.sh')\npig.run({ENDLESS!r})"
    with subprocess.Popen([sys.executable, "-c", source], cwd=tmp_path) as program:
        wait_until((tmp_path / "started").exists)
        program.kill()

    wait_until(lambda: has_ended((tmp_path / "pid").read_text()))
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_neither_uses_nor_closes_the_session(pig):
    child = os.fork()
    if not child:
        try:
            pig.run("pwd")
        except tamworth.PigError as error:
            pig.close()
            os._exit("after a fork" not in str(error))
        os._exit(1)

    assert os.waitpid(child, 0)[1] == 0 and len(pig["bids"]) == 4
