"""The `%%pig` and `%%hive` cells of IPython and Jupyter."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import IPython.display

from tamworth._errors import PigError
from tamworth._relation import Relation, Text
from tamworth._session import Session, _bindable

SESSION_NAME = "pig"
PARAMETER = re.compile(r"\$\{?([^\W\d]\w*)")

# IPython gives it no types.
display: Callable[..., Any] = IPython.display.display


class Cells:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.own_session: Session | None = None

    def register(self) -> None:
        self.shell.register_magic_function(self.pig, "cell")
        self.shell.register_magic_function(self.hive, "cell")
        self.shell.register_magic_function(self.pig_trace, "line")
        self.session()

    def session(self, name: str = "") -> Session:
        """The session in the variable `name`, or else in `pig`, which gets a new one if it is free."""
        variables = self.shell.user_ns
        found = variables.get(name or SESSION_NAME)
        if isinstance(found, Session):
            return found
        if name:
            raise PigError(f"`{name}` is not a variable that holds a tamworth.Session")

        if self.own_session is None:
            self.own_session = Session()
        variables.setdefault(SESSION_NAME, self.own_session)
        return self.own_session

    def pig(self, line: str, cell: str) -> None:
        """Runs Pig Latin, and shows each result. `$name` is a Python variable. A session's variable may follow `%%pig`."""
        self.run(Session.query, line, cell)

    def hive(self, line: str, cell: str) -> None:
        """As `%%pig`, for HiveQL, which may read the session's aliases."""
        self.run(Session.query_hive, line, cell)

    def pig_trace(self, line: str) -> None:
        """`%pig_trace ALIAS` follows a few rows through the steps that lead to the alias."""
        with _errors_without_tracebacks():
            display(self.session()[line.strip()].trace())

    def run(self, query: Callable[..., list[Relation | Text]], line: str, cell: str) -> None:
        with _errors_without_tracebacks():
            session = self.session(line.strip())
            with _progress_bar(session):
                results = query(session, cell, **self.parameters(cell))

        for result in results:
            display(result)

    def parameters(self, cell: str) -> dict[str, object]:
        """A name that the cell means otherwise, such as a macro's parameter, may be that of any variable."""
        values = {}
        for name in PARAMETER.findall(cell):
            with suppress(KeyError, TypeError, ValueError):
                _bindable(name, self.shell.user_ns[name])
                values[name] = self.shell.user_ns[name]
        return values


@contextmanager
def _errors_without_tracebacks() -> Iterator[None]:
    """The report shows the cell's own lines, and Python's frames would only bury it."""
    try:
        yield
    except PigError as error:
        lines = str(error).splitlines()
        vars(error)["_render_traceback_"] = lambda: lines
        raise


@contextmanager
def _progress_bar(session: Session) -> Iterator[None]:
    """It appears only during a long job, and is taken away afterwards."""
    handle: Any = None
    started = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal handle
        text = f"{done}/{total} tasks, {time.monotonic() - started:.0f} s"
        bar = {"text/html": f'<progress value="{done}" max="{max(total, 1)}"></progress> {text}', "text/plain": text}

        if handle is None:
            handle = display(bar, raw=True, display_id=True)
        else:
            handle.update(bar, raw=True)

    engine = session._engine
    users_own, engine.on_progress = engine.on_progress, show
    try:
        yield
    finally:
        engine.on_progress = users_own
        if handle:
            handle.update({"text/html": "", "text/plain": ""}, raw=True)
