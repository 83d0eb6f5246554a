"""The engine's errors and warnings, as Python's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple


class Position(NamedTuple):
    """A place in a script. Lines and columns count from one."""

    file: str
    line: int
    column: int


class Mistake(NamedTuple):
    """One of the things that an error or a warning reports."""

    message: str
    position: Position | None
    notes: list[str]
    help: str | None


class _Report(Exception):
    def __init__(self, report: str, mistakes: Sequence[Mistake] = ()) -> None:
        super().__init__(report)
        self.mistakes: list[Mistake] = list(mistakes) or [Mistake(report, None, [], None)]
        self.message: str = self.mistakes[0].message
        self.position: Position | None = self.mistakes[0].position


class PigError(_Report):
    """Its text is the report that `pig` would print. `message` and `position` are those of the first of `mistakes`."""


class ScriptError(PigError):
    """The statements cannot be parsed, or a name or a type in them is wrong."""


class JobError(PigError):
    """A job or a command has failed."""


class PigWarning(_Report, UserWarning):
    """What `pig` would print as a warning. It has the attributes of a `PigError`."""


def error_of(told: dict[str, Any]) -> PigError:
    kind = {"script": ScriptError, "link": PigError}.get(told["kind"], JobError)
    return kind(told["report"], [_mistake_of(mistake) for mistake in told["mistakes"]])


def warning_of(told: dict[str, Any]) -> PigWarning:
    # Python prints the class before it.
    report = told["report"].replace("warning: ", "", 1)
    return PigWarning(report, [_mistake_of(told["mistake"])])


def _mistake_of(told: dict[str, Any]) -> Mistake:
    position = told["position"] and Position(*told["position"])
    return Mistake(told["message"], position, told["notes"], told["help"])
