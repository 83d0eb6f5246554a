"""The manual's Python prints what it shows."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
PIG = os.path.abspath(os.environ.get("TAMWORTH_PIG") or Path(sys.executable).with_name("pig"))


def blocks(page, kind):
    return "".join(re.findall(f"^```{kind}\n(.*?)^```", (PROJECT / page).read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize(("page", "program"), [("docs/python.md", sys.executable), ("docs/drivers.md", PIG)])
def test_the_code_of_a_page_prints_its_output(tmp_path, page, program):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text(blocks(page, "python"))

    done = subprocess.run([program, "page.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == blocks(page, "output") != "", done.stderr


def test_the_benchmark_agrees_with_duckdb():
    command = [sys.executable, PROJECT / "scripts/bench/frames.py", "1000"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "SELECT 1" in done.stdout, done.stderr
