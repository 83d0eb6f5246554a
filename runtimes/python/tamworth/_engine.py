"""The `pig` process behind a session, and what it says while it works."""

from __future__ import annotations

import codecs
import os
import shutil
import socket
import subprocess
import sys
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from typing import Any

from pig_link import Event, Link
from tamworth._errors import PigError, PigWarning, error_of, warning_of

PROGRAM_VARIABLE = "TAMWORTH_PIG"
# A job that is running gets this long to take back what it wrote.
EXIT_SECONDS = 10

# It is told how many tasks are done, and how many are known so far.
Progress = Callable[[int, int], None]


class Engine:
    """The process ends once nothing refers to this, so a relation can outlive its session's last name."""

    def __init__(self, folder: str | os.PathLike[str] | None, options: list[str]) -> None:
        program = _find_program()
        ours, theirs = socket.socketpair()
        ours.settimeout(None)
        theirs.settimeout(None)

        # In a session of its own it gets no Ctrl-C, which is passed on as a cancel.
        with theirs:
            command = [program, "--serve-module", *options]
            process = subprocess.Popen(command, stdin=theirs.fileno(), cwd=folder, start_new_session=True)

        self.link = Link(ours, error_of)
        self.on_progress: Progress | None = None
        self.close = weakref.finalize(self, _end, self.link, process)

        try:
            self.link.ask("version")
        except PigError:
            self.close()
            raise PigError(f"{program} did not start, and has said why on standard error") from None

    def ask(self, kind: str, payload: bytes = b"", **fields: Any) -> Any:
        listener = _Listener(self.on_progress)
        try:
            return self.link.ask(kind, fields, payload, listener.hear)[0]
        finally:
            for warning in listener.warnings:
                warnings.warn(warning, stacklevel=_depth_of_caller())


class _Listener:
    def __init__(self, on_progress: Progress | None) -> None:
        self.on_progress = on_progress
        # They wait for the call's end, since one that is made an error must not stop a job half way.
        self.warnings: list[PigWarning] = []
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def hear(self, event: Event) -> None:
        kind = event.told["event"]
        if kind == "output":
            sys.stdout.write(self.decoder.decode(event.payload))
        elif kind == "message":
            sys.stderr.write(event.payload.decode("utf-8", "replace"))
        elif kind == "warning":
            self.warnings.append(warning_of(event.told))
        elif self.on_progress:
            self.on_progress(event.told["done"], event.told["total"])


def _depth_of_caller() -> int:
    """The `stacklevel` of the first frame outside this package, for the function that calls this."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    return depth


def _find_program() -> str:
    """The `pig` of this package's own wheel, since another on the path may be Apache Pig, or another release."""
    if named := os.environ.get(PROGRAM_VARIABLE):
        return os.path.abspath(shutil.which(named) or named)

    with suppress(metadata.PackageNotFoundError):
        installed = [str(file.locate()) for file in metadata.files("tamworth") or [] if file.name == "pig"]
        # `pip install --target` moves programs here, and does not record that.
        installed.append(os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "pig"))
        if found := next(filter(os.path.isfile, installed), None):
            return os.path.abspath(found)

    raise PigError(f"the `pig` program is not installed with this package; install the wheel, or set {PROGRAM_VARIABLE}")


def _end(link: Link, process: subprocess.Popen[bytes]) -> None:
    link.close()
    try:
        process.wait(EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
