"""Lets many runs of `pig` share one Spark application, since starting one takes far longer than a small case.

spark-submit runs this with a folder. It makes that a SPARK_HOME whose spark-submit hands pig's own driver script over
to this process, which runs it with a SparkContext that is already there.
"""
from __future__ import annotations

import os
import runpy
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pyspark

STAND_IN = """#!/bin/sh
shift $(($# - 2))
printf '%s\\n' "$@" > "$SPARK_HOME/requests"
read -r _ < "$SPARK_HOME/answers"
"""


def main(home: Path) -> None:
    context = pyspark.SparkContext(batchSize=1)
    os.mkfifo(home / "requests")
    os.mkfifo(home / "answers")
    program = home / "spark-submit"
    program.write_text(STAND_IN)
    program.chmod(0o755)
    (home / "bin").mkdir()
    program.rename(home / "bin/spark-submit")
    really_add_file = context.addFile

    def add_file(path: str) -> None:
        """Each run removes its own files, and an executor that starts later still asks for them."""
        if not (home / Path(path).name).exists():
            really_add_file(str(shutil.copy(path, home)))

    with (
        patch.object(pyspark, "SparkContext", return_value=context),
        patch.object(context, "stop"),
        patch.object(context, "addFile", add_file),
    ):
        while True:
            sys.argv = (home / "requests").read_text().splitlines()
            runpy.run_path(sys.argv[0], run_name="__main__")
            (home / "answers").write_text("\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
