"""Serves a program's own functions and frames to the engine's threads. `src/udf/host/` is the other end."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from typing import TYPE_CHECKING, Any

from pig_calls import Answerer, Site
from pig_wire import COUNT, Reader, Writer

if TYPE_CHECKING:
    from pig_calls import Script

    # Writes some of a frame's rows, from a start and short of an end, with these columns, as an Arrow stream.
    SliceWriter = Callable[[int, int, list[int], FileIO], None]

# A lane only copies, so a few of them feed many threads.
MOST_LANES = 8


class Host:
    def __init__(self) -> None:
        self.frames: dict[int, SliceWriter] = {}
        # For each function's number, the names around it, and whether it is Python 2.
        self.functions: dict[int, tuple[dict[str, Any], bool]] = {}
        self._lanes: list[Lane] = []

    def add_function(self, members: dict[str, Any], is_python2: bool = False) -> int:
        number = len(self.functions) + 1
        self.functions[number] = members, is_python2
        return number

    def is_calling_function(self) -> bool:
        return threading.current_thread() in self._lanes

    def needs_lanes(self) -> bool:
        return bool(self.frames or self.functions) and not self._lanes

    @contextmanager
    def new_lanes(self) -> Iterator[list[int]]:
        """Gives the engine's end of each lane's socket, and its parcel."""
        # A function may keep state, and was not written for threads.
        one_call = threading.Lock()
        files = []

        with ExitStack() as their_ends:
            for _ in range(min(os.cpu_count() or 1, MOST_LANES)):
                ours, theirs = socket.socketpair()
                their_ends.enter_context(theirs)
                lane = Lane(ours, LaneAnswerer(self, one_call))

                self._lanes.append(lane)
                lane.start()
                files += [theirs.fileno(), lane.answerer.parcel.fileno()]
            yield files

    def close_lanes(self) -> None:
        """Also stops any function that is running. The next request opens new lanes."""
        while self._lanes:
            self._lanes.pop().stop()


class Lane(threading.Thread):
    def __init__(self, connection: socket.socket, answerer: LaneAnswerer) -> None:
        super().__init__(name="pig-lane", daemon=True)
        self.connection = connection
        self.answerer = answerer

    def run(self) -> None:
        self.connection.settimeout(None)

        with suppress(OSError, SystemExit), self.connection, self.answerer.parcel:  # noqa: SIM117
            with self.connection.makefile("rb") as requests:
                while len(size := requests.read(COUNT.size)) == COUNT.size:
                    self.connection.sendall(self.answerer.reply(requests.read(COUNT.unpack(size)[0])))

    def stop(self) -> None:
        self.answerer.is_stopped = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

        # Signals reach only the main thread, and a function may loop for ever.
        if self.answerer.is_in_call and self.ident:
            import ctypes

            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident), ctypes.py_object(SystemExit))


class LaneAnswerer(Answerer):
    def __init__(self, host: Host, one_call: threading.Lock) -> None:
        super().__init__()
        self.host = host
        self.one_call = one_call
        self.parcel = _file_in_memory()
        self.is_in_call = False
        self.is_stopped = False

    def members(self, script: Script) -> dict[str, Any]:
        return self.host.functions[script[1]][0]

    def new_site(self, script: Script, name: str, declared: str) -> Site:
        members, is_python2 = self.host.functions[script[1]]
        return Site(members[name], is_python2, declared)

    def question(self, ask: str) -> Callable[..., Any] | None:
        return self.slice if ask == "X" else super().question(ask)

    def slice(self, frame: int, start: int, end: int, *columns: int) -> tuple[int]:
        return self.fill_parcel(lambda: self.host.frames[frame](start, end, list(columns), self.parcel))

    def call(self, ask: str, site: Site, length: int, reader: Reader, writer: Writer) -> None:
        with self.one_call:
            self.is_in_call = True
            try:
                if self.is_stopped:
                    raise SystemExit
                if ask == "A":
                    self.call_on_batch(site, reader, writer)
                else:
                    super().call(ask, site, length, reader, writer)
            finally:
                self.is_in_call = False

    def call_on_batch(self, site: Site, reader: Reader, writer: Writer) -> None:
        """The function takes an Arrow stream of arguments, and writes one of results."""
        size = reader.fields(1)[0][0]
        arguments = os.pread(self.parcel.fileno(), size, 0)
        writer.counted_column([self.fill_parcel(lambda: site.function(arguments, self.parcel))])

    def fill_parcel(self, write: Callable[[], None]) -> tuple[int]:
        """Returns the size. The engine shares the file's position, and reads from there."""
        self.parcel.seek(0)
        write()
        size = self.parcel.tell()
        self.parcel.seek(0)
        return (size,)


def _file_in_memory() -> FileIO:
    if hasattr(os, "memfd_create"):
        return FileIO(os.memfd_create("pig-parcel"), "r+")

    import tempfile

    return tempfile.TemporaryFile(buffering=0)
