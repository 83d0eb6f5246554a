"""The socket to the engine, which drivers and the `tamworth` module share. `src/bridge/` is the other end."""

from __future__ import annotations

import json
import os
import queue
import socket
import struct
import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pig_host import Host

# The sizes of a message's JSON and of its payload.
HEADER = struct.Struct("<QQ")
# The engine waits while this many of its messages are unread, so a long DUMP takes no memory here.
MOST_UNREAD = 64
CANCEL_CHECK_SECONDS = 0.05


class EngineError(Exception):
    """What the engine has reported. `told` has its `kind`, its whole `report` and its `mistakes`."""

    def __init__(self, told: dict[str, Any]) -> None:
        super().__init__(told["report"])


class Event(NamedTuple):
    # The number of the request that it belongs to.
    number: int
    told: dict[str, Any]
    payload: bytes


class Inbox:
    """Reads messages on a thread of its own, where Ctrl-C cannot leave one half read."""

    def __init__(self, connection: socket.socket, on_end: Callable[[], None]) -> None:
        self.events: queue.Queue[Event | None] = queue.Queue(MOST_UNREAD)
        self.answered = 0
        self.has_ended = False
        threading.Thread(target=self.read_all, args=(connection, on_end), name="pig-inbox", daemon=True).start()

    def read_all(self, connection: socket.socket, on_end: Callable[[], None]) -> None:
        with suppress(OSError, ValueError, struct.error), connection.makefile("rb") as stream:
            while header := stream.read(HEADER.size):
                json_size, payload_size = HEADER.unpack(header)
                event = Event(self.answered + 1, json.loads(stream.read(json_size)), stream.read(payload_size))
                if len(event.payload) < payload_size:
                    break

                self.answered += event.told["event"] in ("done", "failed")
                self.events.put(event)

        self.has_ended = True
        on_end()
        self.events.put(None)


class Link:
    """Sends one request at a time, from any thread."""

    def __init__(
        self,
        connection: socket.socket,
        make_error: Callable[[dict[str, Any]], Exception] = EngineError,
        on_end: Callable[[], None] = lambda: None,
    ) -> None:
        self.host = Host()
        # The handles that the program has dropped. The next request tells the engine.
        self.released: list[int] = []

        self._connection = connection
        self._make_error = make_error
        self._inbox = Inbox(connection, on_end)
        self._turn = threading.Lock()
        self._sent = 0
        self._process = os.getpid()
        self._is_closed = False

    def ask(
        self,
        kind: str,
        fields: dict[str, Any] | None = None,
        payload: bytes = b"",
        on_event: Callable[[Event], None] = lambda _: None,
    ) -> tuple[Any, bytes]:
        """Returns the answer and its payload. If anything interrupts the wait, the request is cancelled."""
        if self._is_closed:
            raise self.error("the session is closed")
        if self._process != os.getpid():
            raise self.error("a session belongs to the process that made it; make another one after a fork")
        if self.host.is_calling_function():
            raise self.error("a function cannot use the session whose job is calling it")

        with self._turn:
            if self.host.needs_lanes():
                self._open_lanes()
            return self._exchange({kind: fields or {}}, payload, (), on_event)

    def error(self, message: str) -> Exception:
        """One of the same class as the engine's."""
        return self._make_error({"kind": "link", "report": message, "mistakes": []})

    def close(self) -> None:
        """The engine then stops any job, and ends."""
        self._is_closed = True
        if self._process == os.getpid():
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
            self.host.close_lanes()
        self._connection.close()

    def _open_lanes(self) -> None:
        with self.host.new_lanes() as files:
            self._exchange({"lanes": {}}, b"", files, lambda _: None)

    def _exchange(
        self, request: dict[str, Any], payload: bytes, files: Sequence[int], on_event: Callable[[Event], None]
    ) -> tuple[Any, bytes]:
        number = self._sent + 1
        released = [self.released.pop() for _ in range(len(self.released))]
        message = _framed({"number": number, "released": released, "request": request}, payload)

        try:
            self._send(message, files)
            self._sent = number
        except BaseException as error:
            # Half of a message may have gone.
            self.close()
            if isinstance(error, OSError):
                raise self.error("pig has ended") from None
            raise

        try:
            reply = self._await_reply(number, on_event)
        except BaseException:
            self._cancel(number)
            raise

        if reply.told["event"] == "failed":
            raise self._make_error(reply.told["error"])
        return reply.told["answer"], reply.payload

    def _send(self, message: bytes, files: Sequence[int] = ()) -> None:
        if files:
            sent = self._connection.sendmsg([message], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", files))])
            message = message[sent:]
        self._connection.sendall(message)

    def _await_reply(self, number: int, on_event: Callable[[Event], None]) -> Event:
        while event := self._inbox.events.get():
            # An earlier request may have been given up on.
            if event.number < number:
                continue
            if event.told["event"] in ("done", "failed"):
                return event
            on_event(event)

        self.close()
        raise self.error("pig has ended")

    def _cancel(self, number: int) -> None:
        """Waits until the job has taken back what it wrote. A second Ctrl-C leaves it to do that meanwhile."""
        if self._is_closed or self._inbox.answered >= number:
            return

        with suppress(OSError):
            self._send(_framed({"number": number, "request": {"cancel": {}}}, b""))
        self.host.close_lanes()

        while self._inbox.answered < number and not self._inbox.has_ended:
            with suppress(queue.Empty):
                self._inbox.events.get(timeout=CANCEL_CHECK_SECONDS)


class Kept:
    """A relation or a result that the engine keeps for as long as this lives."""

    def __init__(self, link: Link, told: dict[str, Any]) -> None:
        self.link = link
        self.told = told
        self.handle: int = told["handle"]

    def __del__(self) -> None:
        self.link.released.append(self.handle)


class KeptResult(Kept):
    def payloads(self, form: str) -> Iterator[bytes]:
        """Its rows as `arrow` or as `values`, a few megabytes at a time. There is at least one payload."""
        piece = 0
        while piece is not None:
            piece, payload = self.link.ask("fetch", {"result": self.handle, "piece": piece, "form": form})
            yield payload


def _framed(envelope: dict[str, Any], payload: bytes) -> bytes:
    text = json.dumps(envelope, allow_nan=False, ensure_ascii=False).encode()
    return HEADER.pack(len(text), len(payload)) + text + payload
