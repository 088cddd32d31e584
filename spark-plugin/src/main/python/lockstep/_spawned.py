"""One rank of `spawn`, in its own process."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from lockstep import _errors, _worker

_PARENT_POLL_SECONDS = 0.2


class Outcome(NamedTuple):
    """A pickled result, or else what went wrong and the rank that this blames."""

    result: bytes | None
    problem: str = ""
    blamed: int | None = None


def main(descriptor: int, parent: int) -> None:
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_end_with, args=(parent,), name="lockstep-parent", daemon=True).start()
    connection = Connection(descriptor)
    outcome = _run(*connection.recv())
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    connection.send(outcome)
    # The parent ends this process, so any other end is a death.
    _end_with(parent)


def _run(socket_id: int, function: bytes, rows: bytes | None) -> Outcome:
    try:
        with _worker.joined(socket_id) as group:
            arguments = () if rows is None else (iter([pickle.loads(rows)]),)
            return Outcome(_worker.pickled(pickle.loads(function)(group, *arguments)))
    except BaseException as error:
        return Outcome(None, traceback.format_exc().rstrip(), _errors.blamed(error))


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    os.killpg(0, signal.SIGKILL)
