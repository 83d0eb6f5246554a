"""The manual's script for HBase, against a real one."""
from __future__ import annotations

from pathlib import Path

from conftest import PEERS
from harness import Pig


def test_the_manuals_script_stores_rows_and_loads_them(pig: Pig, hbase: Path) -> None:
    manual = (Path(__file__).parents[2] / "docs/checking.md").read_text()
    script = manual.split("### HBase")[1].split("```pig\n")[1].split("```")[0]

    (pig.folder / "staff.tsv").write_text("1\tAda\t34\n2\tBo\t28\n3\tCy\t\n")
    (pig.folder / "hbase-jars").symlink_to(PEERS / "hbase")
    pig.environment.update(PIG_CLASSPATH=str(hbase), XDG_DATA_HOME=str(PEERS))

    assert sorted(pig.run(script)) == ["(1,Ada,34)", "(2,Bo,28)", "(3,Cy,)"]
