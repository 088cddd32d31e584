"""The way to the task's JVM, for any thread."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any
from weakref import WeakSet

from lockstep._errors import CollectiveError
from lockstep._guest import wire

WORLD = 0
_open: WeakSet[Link] = WeakSet()


class Link:
    """Each thread has a connection of its own, so one that waits in a call holds up no other."""

    def __init__(self, socket_id: int) -> None:
        self._socket_id = socket_id
        self._local = threading.local()
        self._connections: WeakSet[wire.Connection] = WeakSet()
        self._why_closed: str | None = None
        # Inside lockstep.torch.process_group: what carries the calls on device arrays.
        self.route: Any = None
        _open.add(self)

    def request(self, words: Sequence[int], blobs: Sequence[bytes] = ()) -> wire.Reply:
        return self.send(wire.header(words, len(blobs)), blobs, is_abort=words[0] == wire.ABORT)

    def send(self, header: bytes, blobs: Sequence[bytes] = (), *, is_abort: bool = False) -> wire.Reply:
        connection = self.connection()
        # A signal handler may make a request in the middle of this one, and must not take its reply.
        del self._local.connection
        try:
            reply = connection.exchange(header, blobs)
        except ConnectionError as error:
            connection.close()
            raise self._why_cut_off(error) from None
        except BaseException as error:
            # Such as a signal handler's exception. The reply is lost, and the call may still be running.
            with closing(connection):
                if not is_abort:
                    self._abort_for(error)
            raise
        self._local.connection = connection
        if isinstance(reply, Exception):
            raise reply
        return reply

    def break_off(self, error: BaseException) -> None:
        """For an error between the requests of one call, while the JVM waits for this thread's next."""
        if (connection := vars(self._local).pop("connection", None)) is not None:
            with closing(connection):
                self._abort_for(error)

    def is_open(self) -> bool:
        return self._why_closed is None

    def require_open(self) -> None:
        if self._why_closed is not None:
            raise RuntimeError(f"Cannot use the group: {self._why_closed}")

    def connection(self) -> wire.Connection:
        self.require_open()
        try:
            connection: wire.Connection = self._local.connection
        except AttributeError:
            try:
                connection = self._local.connection = wire.Connection(self._socket_id)
            except OSError as error:
                raise CollectiveError(
                    f"Cannot reach the task's group: {error}. If the task is still running, run Python workers as the"
                    " executor's user, and in its network namespace"
                ) from None
            self._connections.add(connection)
        return connection

    def abort(self, reason: str, group: int = WORLD) -> None:
        """Does nothing if the group has failed or is out of reach."""
        with suppress(RuntimeError):
            self.request((wire.ABORT, group), [reason.encode(errors="replace")])

    def failure(self, group: int) -> CollectiveError | None:
        """Returns why a group has failed, or is out of reach."""
        try:
            self.request((wire.CHECK, group))
        except RuntimeError as error:
            return error if isinstance(error, CollectiveError) else CollectiveError(str(error))
        return None

    def report(self, text: str, blamed: int | None) -> None:
        """As `abort`, for the exception that ends the function, which may only follow from another rank's failure."""
        with suppress(RuntimeError):
            self.request((wire.THREW, WORLD, -1 if blamed is None else blamed), [text.encode(errors="replace")])

    def _why_cut_off(self, error: ConnectionError) -> Exception:
        """The JVM also hangs up when it cannot serve a request, and fails the group with the reason."""
        with suppress(OSError), closing(wire.Connection(self._socket_id)) as connection:
            reply = connection.exchange(wire.header((wire.CHECK, WORLD), 0), ())
            if isinstance(reply, Exception):
                return reply
        return CollectiveError(f"The group is gone, since its task has ended: {error}")

    def _abort_for(self, error: BaseException) -> None:
        self.abort(f"{type(error).__name__} broke into its call")

    def close(self, why: str) -> None:
        self._why_closed = why
        _open.discard(self)
        for connection in list(self._connections):
            connection.close()


def _close_in_child() -> None:
    for link in list(_open):
        link.close("this process is a fork of the rank's; make the calls in the parent")


os.register_at_fork(after_in_child=_close_in_child)
