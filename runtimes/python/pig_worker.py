"""A process that runs the functions of registered files."""

from __future__ import annotations

import ast
import atexit
import builtins
import os
import sys
import types
from importlib.machinery import PathFinder

import pig_python2
import pig_rewrite
import pig_util
from pig_calls import Answerer, is_for_pig, users_frames
from pig_declarations import declarations, marks
from pig_subset import DECORATORS
from pig_text import NeedsJython
from pig_wire import COUNT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pig_calls import Script

TO_JYTHON = "Add the line `import java` to the file, which then runs on Jython, after `pig -install-java`"


def load(path: str, is_python2: bool) -> types.ModuleType:
    name = os.path.splitext(os.path.basename(path))[0]
    folders = [os.path.dirname(path), os.getcwd(), *filter(None, os.environ["PIG_MODULE_FOLDERS"].split(":"))]
    sys.path += [folder for folder in folders if folder not in sys.path]
    module = types.ModuleType("__lib__" if is_python2 else name)
    vars(module).update({decorator: getattr(pig_util, decorator) for decorator in DECORATORS}, __file__=path)
    # Pickle and dataclasses look a module up by its name, but `string.py` must not hide Python's own.
    found = None if name in sys.modules else PathFinder.find_spec(name)
    if is_python2 or found and found.origin == path:
        sys.modules[module.__name__] = module

    if is_python2:
        pig_rewrite.FINDER.folders += folders
        pig_rewrite.prepare(module)
        tree = pig_rewrite.parse_python2(path, True)
    else:
        vars(module)["__builtins__"] = {**vars(builtins), **pig_python2.NAMES}
        with open(path, "rb") as file:
            tree = ast.parse(file.read(), path)

    exec(compile(tree, path, "exec", dont_inherit=True), vars(module))  # noqa: S102
    restore_marks(module, tree)
    return module


def restore_marks(module: types.ModuleType, tree: ast.Module) -> None:
    """A file's own stand-in for `outputSchema`, or a decorator above ours, leaves no mark on the function."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and hasattr(getattr(module, node.name, None), "__dict__"):
            for mark, text in marks(node).items():
                vars(getattr(module, node.name)).setdefault(mark, text)


class Worker(Answerer):
    def __init__(self) -> None:
        super().__init__()
        self.modules: dict[Script, types.ModuleType] = {}

    def members(self, script: Script) -> dict[str, Any]:
        return vars(self.module(script))

    def module(self, script: Script) -> types.ModuleType:
        if script not in self.modules:
            self.modules[script] = load(script[0], script[2])
        return self.modules[script]

    def unload(self) -> None:
        """Left to the collector, a file that a module holds open may be closed before its buffer is written."""
        for module in self.modules.values():
            vars(module).clear()

    def register(self, script: Script) -> tuple[Any, ...]:
        try:
            members = vars(self.module(script))
        except NeedsJython as reason:
            return None, refusal(reason)
        except ImportError as error:
            if not script[2]:
                raise
            return None, f"{last_line(error)} imports what Python 3 cannot: {error}"
        return ([name for name, value in members.items() if name not in DECORATORS and is_for_pig(value)],)

    def question(self, ask: str) -> Callable[..., Any] | None:
        questions: dict[str, Callable[..., Any]] = {"R": self.register, "L": declarations}
        return questions.get(ask) or super().question(ask)

    def explanation(self, error: BaseException) -> str | None:
        if isinstance(error, NeedsJython):
            return f"only Jython can give its answer: {refusal(error)}. {TO_JYTHON}"
        return None


def last_line(error: BaseException) -> str:
    frames = users_frames(error)
    return f"line {frames[-1].lineno} of {os.path.basename(frames[-1].filename)}" if frames else "it"


def refusal(reason: NeedsJython) -> str:
    """A reason that was found while the file ran starts with `it`, which stands for the line that was running."""
    subject, _, rest = str(reason).partition(" ")
    return f"{last_line(reason) if subject == 'it' else subject} {rest}"


def main() -> None:
    """The user's code finds its standard input empty, and what it prints goes to pig's standard error."""
    worker, exchange = Worker(), os.dup(0)
    atexit.register(worker.unload)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with open(exchange, "rb") as requests, open(exchange, "wb", closefd=False) as replies:
        while size := requests.read(4):
            reply = worker.reply(requests.read(COUNT.unpack(size)[0]))
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                if not stream.closed:
                    stream.flush()
            replies.write(reply)
            replies.flush()
