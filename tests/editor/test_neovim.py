"""Neovim itself, set up as the manual says."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from editor import PIG

HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11 or later")


def edit(script, text):
    """What `neovim.lua` sees, from the last `pets` in the text."""
    manual = (HERE.parents[1] / "docs/editors.md").read_text()
    set_up = script.with_name("init.lua")
    set_up.write_text(manual.split("```lua\n")[1].split("```")[0])
    script.write_text(text)

    commands = ["call search('pets', 'b')", f"luafile {HERE / 'neovim.lua'}", "quitall!"]
    path = f"{Path(PIG).resolve().parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["nvim", "--headless", "-u", set_up, script, *(f"+{command}" for command in commands)],
        env={"PATH": path, "HOME": script.parent},
        cwd=script.parent,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_pig_latin(tmp_path):
    seen = edit(tmp_path / "a.pig", "pets=load 'é😀' as (kind:chararray);\ncats=filter pets by '😀'==knd;\n")

    assert (seen["mistake"], seen["colour"]) == ("knd", "variable")
    assert "pets: {kind: chararray}" in seen["hover"]
    assert seen["text"] == ["animals = LOAD 'é😀' AS (kind:chararray);", "cats = FILTER animals BY '😀' == kind;"]


def test_hiveql(tmp_path):
    seen = edit(tmp_path / "a.hql", "with pets as (select 'cat' as kind)\nselect 1 from pets where knd='é';\n")

    assert (seen["mistake"], seen["colour"]) == ("knd", "variable")
    assert "  kind string" in seen["hover"]
    assert seen["text"] == ["WITH animals AS (SELECT 'cat' AS kind)", "SELECT 1 FROM animals WHERE kind = 'é';"]
