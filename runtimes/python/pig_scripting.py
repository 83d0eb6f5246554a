"""`org.apache.pig.scripting`, through which a driver runs Pig Latin."""

from __future__ import annotations

import linecache
import re
import sys
import time
import types
from collections.abc import Mapping
from typing import Any

import pig_statistics
from pig_calls import is_for_pig
from pig_driver_dialect import plain_text
from pig_java_values import JavaList, JavaObject, java_text
from pig_link import EngineError, Link
from pig_statistics import PigStats
from pig_subset import DECORATORS, JAVA_PACKAGES

PARAMETER = re.compile(r"\$\{?([^\W\d]\w*)")


class _Engine:
    """The session that the driver runs on."""

    def __init__(self, link: Link, members: dict[str, Any], is_python2: bool) -> None:
        self.link = link
        self.members = members
        self.is_python2 = is_python2
        self.registered: dict[str, Any] = {}

    def ask(self, kind: str, **fields: Any) -> Any:
        # The engine prints to the same files.
        sys.stdout.flush()
        sys.stderr.flush()
        return self.link.ask(kind, fields)[0]

    def run(self, statements: str, is_hiveql: bool = False) -> None:
        self.ask("run", statements=plain_text(statements), is_hiveql=is_hiveql, parameters={}, collects=False)

    def exit_code_of(self, statements: str, is_hiveql: bool = False, is_silent: bool = False) -> int:
        try:
            self.run(statements, is_hiveql)
        except EngineError as error:
            if not is_silent:
                print(error, file=sys.stderr)
            return 1
        return 0

    def register_functions(self) -> None:
        """Lets scripts call the functions that the driver has defined so far."""
        for name, value in list(self.members.items()):
            if self.registered.get(name) is not value and name not in DECORATORS and is_for_pig(value):
                self.registered[name] = value
                number = self.link.host.add_function(self.members, self.is_python2)
                self.ask("function", name=name, number=number, takes_batches=False)


_engine: _Engine


def _quoted(word: str) -> str:
    """A word of a command, in which no parameter is filled in."""
    quote = '"' if "'" in word else "'"
    return quote + word.replace("$", "\\$") + quote


class Pig(JavaObject):
    """Statements whose parameters have no values yet."""

    def __init__(self, name: str, statements: str) -> None:
        self._name = name
        self._statements = statements

    @staticmethod
    def compile(*name_and_statements: str) -> Pig:
        statements = plain_text(name_and_statements[-1])
        caller = sys._getframe(1)
        path = caller.f_code.co_filename

        # An error then names its line in the driver.
        before, found, _ = "".join(linecache.getlines(path)).partition(statements or "\0")
        if found:
            column = len(before.rpartition("\n")[2])
            return Pig(path, "\n" * before.count("\n") + " " * column + statements)
        return Pig(f"<compiled at {path}:{caller.f_lineno}>", statements)

    @staticmethod
    def compileFromFile(*name_and_path: str) -> Pig:
        with open(name_and_path[-1], encoding="utf-8-sig", errors="replace") as file:
            return Pig(name_and_path[-1], file.read())

    def bind(self, values: Any = None) -> BoundScript:
        """Takes a dict, or a list of them for as many runs. With neither, it takes the caller's variables."""
        if values is None:
            caller = sys._getframe(1)
            variables = {**caller.f_globals, **caller.f_locals}
            values = {name: variables[name] for name in PARAMETER.findall(self._statements) if name in variables}

        sets = [values] if isinstance(values, Mapping) else list(values)
        return BoundScript(self, [self._assignments(each) for each in sets])

    @staticmethod
    def _assignments(values: Mapping[str, Any]) -> list[str]:
        """Each as `-param` takes it, but that a value has no parameters of its own. A None gives no value."""
        texts = {name: plain_text(java_text(value)) for name, value in values.items() if value is not None}
        return [name + "=" + re.sub(r"(?<!\\)\$", r"\\$", text) for name, text in texts.items()]

    @staticmethod
    def fs(command: str) -> int:
        name, *words = plain_text(command).split() or [""]
        name = "-" + name.lstrip("-")
        return _engine.exit_code_of(" ".join(["fs", *map(_quoted, [name, *words])]), is_silent=name == "-test")

    @staticmethod
    def sql(statements: str) -> int:
        return _engine.exit_code_of(statements, is_hiveql=True)

    @staticmethod
    def set(key: str, value: Any) -> None:
        _engine.ask("set", key=plain_text(key), value=plain_text(java_text(value)))

    @staticmethod
    def define(name: str, definition: str) -> None:
        _engine.register_functions()
        _engine.run(f"DEFINE {name} {plain_text(definition).rstrip().rstrip(';')};")

    @staticmethod
    def registerJar(path: str) -> None:
        _engine.run(f"REGISTER {_quoted(path)};")

    @staticmethod
    def registerUDF(path: str, namespace: str | None = None) -> None:
        language = "jython" if _engine.is_python2 else "streaming_python"
        _engine.run(f"REGISTER {_quoted(path)} USING {language}" + (f" AS {namespace};" if namespace else ";"))


class BoundScript(JavaObject):
    """Statements with a set of values for each run."""

    def __init__(self, pig: Pig, runs: list[list[str]]) -> None:
        self._pig = pig
        self._runs = runs

    def runSingle(self, settings: Any = None) -> PigStats | None:
        if len(self._runs) > 1:
            raise _engine.link.error(f"these statements are bound to {len(self._runs)} sets of values, so call run()")
        return next(iter(self.run(settings)), None)

    def run(self, settings: Any = None) -> JavaList:
        """`settings` is a dict, or the path of a file of properties. They stay set."""
        if isinstance(settings, str):
            _engine.ask("set_from_file", path=settings)
        else:
            for key, value in (settings or {}).items():
                Pig.set(key, value)
        return JavaList(map(self._run_with, self._runs))

    def describe(self, alias: str) -> None:
        self._inspect(f"DESCRIBE {alias};")

    def explain(self) -> None:
        self._inspect("EXPLAIN;")

    def illustrate(self) -> None:
        self._inspect("ILLUSTRATE;")

    def _inspect(self, command: str) -> None:
        for assignments in self._runs[:1]:
            self._run_with(assignments, command)

    def _run_with(self, assignments: list[str], inspection: str | None = None) -> PigStats:
        _engine.register_functions()
        started = time.monotonic()

        pipeline = {"name": self._pig._name, "statements": self._pig._statements}
        answer = _engine.ask("pipeline", **pipeline, assignments=assignments, inspection=inspection)
        return PigStats(_engine.link, answer, round(1000 * (time.monotonic() - started)))


class Properties(JavaObject, dict):  # type: ignore[type-arg]
    """Java's class, as far as `run` needs it."""

    put = setProperty = dict.__setitem__
    getProperty = dict.get


class _NoJava:
    """Says why a class cannot be imported, once nothing else has found its package."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name.split(".")[0] in JAVA_PACKAGES:
            _refuse_class(name)


def _refuse_class(name: str) -> None:
    raise ImportError(f"a driver runs without Java, so it cannot import {name}; use Pig.fs or Python's own modules")


def _add_package(name: str, members: dict[str, Any]) -> types.ModuleType:
    package = sys.modules.setdefault(name, types.ModuleType(name))
    vars(package).update(members, __path__=[], __all__=list(members))

    outer, _, last = name.rpartition(".")
    if outer:
        setattr(sys.modules.get(outer) or _add_package(outer, {}), last, package)
    return package


def install(link: Link, members: dict[str, Any], is_python2: bool) -> None:
    """Makes the packages that drivers import. `members` has the driver's own names."""
    global _engine
    _engine = _Engine(link, members, is_python2)

    statistics = ("InputStats", "JobStats", "OutputStats", "PigStats")
    _add_package("org.apache.pig.scripting", {"BoundScript": BoundScript, "Pig": Pig})
    _add_package("org.apache.pig.tools.pigstats", {name: getattr(pig_statistics, name) for name in statistics})
    _add_package("java.util", {"Properties": Properties})

    # Jython imports a class as if it were a module.
    sys.modules["org.apache.pig.scripting.Pig"] = Pig  # type: ignore[assignment]
    sys.meta_path.append(_NoJava())
