"""Running pig, and saying what it should print."""
from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path


@dataclass
class Pig:
    folder: Path
    environment: dict[str, str] = field(default_factory=dict)

    def start(self, script: str, *options: str) -> subprocess.Popen[str]:
        """Nothing of the caller's environment is passed on, so no key or proxy of theirs is used."""
        environment = {"TZ": "UTC", "HOME": str(self.folder / "home"), "PATH": os.environ["PATH"], **self.environment}
        command = [os.environ["PIG"], *options, "-e", script]
        return subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def run(self, script: str, *options: str) -> list[str]:
        """The lines that a script prints."""
        process = self.start(script, *options)
        output, messages = process.communicate()
        assert process.returncode == 0, messages
        return output.splitlines()

    def fail(self, script: str, *options: str) -> str:
        """The message with which a script fails."""
        process = self.start(script, *options)
        output, messages = process.communicate()
        assert 2 <= process.returncode <= 7 and "panicked" not in messages, output + messages
        return messages

    def parts(self, name: str) -> list[Path]:
        return sorted((self.folder / name).rglob("part*"))


@dataclass
class Map:
    """A map, since the peers give structs as dicts."""

    entries: dict[str, object]


def dumped(value: object) -> str:
    """As DUMP prints it. A dict or a tuple is a tuple, and a list is a bag."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case bytes():
            return value.decode()
        case datetime():
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return moment.isoformat(timespec="milliseconds") + "Z"
        case date():
            return f"{value}T00:00:00.000Z"
        case Map():
            return "[" + ",".join(f"{key}#{dumped(inner)}" for key, inner in value.entries.items()) + "]"
        case dict():
            return dumped(tuple(value.values()))
        case tuple():
            return "(" + ",".join(map(dumped, value)) + ")"
        case list():
            return "{" + ",".join(dumped(item if isinstance(item, dict | tuple) else (item,)) for item in value) + "}"
    return str(value)


class Hive:
    """Runs `pig` with a hive-site.xml that names the metastore."""

    def __init__(self, folder: Path, metastore: str) -> None:
        setting = f"<property><name>hive.metastore.uris</name><value>{metastore}</value></property>"
        (folder / "hive-site.xml").write_text(f"<configuration>{setting}</configuration>")
        self.folder = folder

    def lines(self, *arguments: str) -> list[str]:
        environment = {"PATH": os.environ["PATH"], "TZ": "UTC", "HIVE_CONF_DIR": str(self.folder)}
        command = [os.environ["PIG"], *arguments]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def __call__(self, statements: str, *options: str) -> list[str]:
        return self.lines("hive", *options, "-e", statements)

    def pig_latin(self, script: str) -> list[str]:
        return self.lines("-useHCatalog", "-e", script)
