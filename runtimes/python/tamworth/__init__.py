"""Pig Latin and HiveQL from Python.

    import tamworth

    pig = tamworth.Session()
    pig.register("bids", frame)
    pig.run("big = FILTER bids BY bid > $least;", least=50)
    pig["big"].to_pandas()
"""

from __future__ import annotations

from typing import Any

from tamworth._errors import JobError, Mistake, PigError, PigWarning, Position, ScriptError
from tamworth._relation import Field, Relation, Text, Trace
from tamworth._session import Session

__all__ = [
    "Field",
    "JobError",
    "Mistake",
    "PigError",
    "PigWarning",
    "Position",
    "Relation",
    "ScriptError",
    "Session",
    "Text",
    "Trace",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext tamworth` gives `%%pig` and `%%hive` cells."""
    from tamworth._notebook import Cells

    Cells(shell).register()
