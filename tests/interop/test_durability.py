"""That data is on the disk before `_SUCCESS` says so, as strace sees it."""
from __future__ import annotations

import os
import re
import subprocess

import pytest
from harness import Pig


@pytest.mark.parametrize("storer", ["PigStorage('\\t', '-schema')", "ParquetStorer", "MultiStorage('out', '0')"])
@pytest.mark.parametrize("rows", [10, 300_000])
def test_every_file_is_synced_first(pig: Pig, storer: str, rows: int) -> None:
    (pig.folder / "in").write_text("".join(f"{n % 3}\t{n**11:x}{n**13}\n" for n in range(rows)))
    script = f"A = LOAD 'in' AS (key:int, text:chararray); STORE A INTO 'out' USING {storer};"
    calls = "openat,fsync,fdatasync,rename,renameat,renameat2,write,copy_file_range"
    trace = ["strace", "--follow-forks", "--decode-fds=path", "--successful-only", f"--trace={calls}", "--output=trace"]
    subprocess.run([*trace, os.environ["PIG"], "-e", script], cwd=pig.folder, check=True)
    before, found, _ = (pig.folder / "trace").read_text().partition("_SUCCESS")
    synced: set[str] = set()
    for line in before.splitlines():
        names = re.findall(r"\._temporary-\w+/?([^\">]*)", line)
        if names and "sync(" in line:
            synced.add(names[0])
        elif names and re.search(r" (write|copy_file_range)\(", line):
            synced.discard(names[-1])
        elif " rename" in line and names[0] in synced:
            synced.add(names[1])
    stored = {str(path.relative_to(pig.folder / "out")) for path in (pig.folder / "out").rglob("*")}
    assert found and stored - synced == {"_SUCCESS"} and "" in synced
