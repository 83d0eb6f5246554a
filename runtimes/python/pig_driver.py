"""Runs a driver. Its arguments are `run` or `check`, the socket to pig, the driver's path, and its `sys.argv`."""

from __future__ import annotations

import io
import os
import signal
import socket
import sys
import traceback
import types

import pig_driver_dialect
import pig_scripting
import pig_util
from pig_calls import users_frames
from pig_driver_dialect import Program
from pig_link import EngineError, Link
from pig_subset import DECORATORS
from pig_text import NeedsJython

# The exit codes for a mistake in a script, and for an interrupt.
SCRIPT_ERROR = 6
INTERRUPTED = 130
PYTHON3_ADVICE = "To have it run as Python 3 without this note, make its first line `#!/usr/bin/env python3`"


def main() -> None:
    _, action, descriptor, path, *arguments = sys.argv
    sys.argv[:] = arguments
    os.set_inheritable(int(descriptor), False)
    connection = socket.socket(fileno=int(descriptor))

    # What it prints then comes in order with what its commands do, and is not lost if it is killed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)

    # pig gets Ctrl-C too. It stops the job, and the driver must not go on to the next.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: None)

    try:
        program = Program(path)
        if program.note:
            print(f"note: {program.note}. {PYTHON3_ADVICE}", file=sys.stderr)
        if action == "run":
            run(program, Link(connection, on_end=lambda: os._exit(INTERRUPTED)))
    except (Exception, NeedsJython) as error:  # noqa: BLE001
        sys.stdout.flush()
        print(report(error), file=sys.stderr)
        sys.exit(SCRIPT_ERROR)
    finally:
        pig_driver_dialect.PRINTER.finish()


def run(program: Program, link: Link) -> None:
    module = types.ModuleType("__main__")
    vars(module).update({decorator: getattr(pig_util, decorator) for decorator in DECORATORS}, __file__=program.path)
    sys.modules["__main__"] = module

    folders = [os.path.dirname(os.path.abspath(program.path)), os.getcwd()]
    sys.path += folders
    if program.is_python2:
        pig_driver_dialect.use_python2(folders)

    pig_scripting.install(link, vars(module), program.is_python2)
    program.run(module)


def report(error: BaseException) -> str:
    frames = [(frame.filename, frame.lineno, frame.name, frame.line) for frame in users_frames(error)]
    trace = "Traceback (most recent call last):\n" + "".join(traceback.format_list(frames)) if frames else ""

    if isinstance(error, EngineError):
        return trace + str(error)
    if isinstance(error, NeedsJython):
        return f"{trace}error: a driver runs without Java, and only Jython could tell what this line gives: {error}"
    return trace + "".join(traceback.format_exception_only(type(error), error)).rstrip()
