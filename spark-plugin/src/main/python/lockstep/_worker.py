"""A user's function on a rank. This runs in Spark's Python worker."""

from __future__ import annotations

import hashlib
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyspark import TaskContext, cloudpickle

from lockstep import _checks
from lockstep._errors import CollectiveError
from lockstep._guest.group import ProcessGroup
from lockstep._guest.issuer import Issuer
from lockstep._guest.link import WORLD, Link
from lockstep._guest.memory import Pool
from lockstep._guest.work import Ledger

if TYPE_CHECKING:
    from pyspark.sql.types import StructType

_PACKAGE = Path(__file__).parent


@contextmanager
def joined(socket_id: int) -> Iterator[ProcessGroup]:
    """Gives the group that listens there, and releases its other ranks as soon as the block raises."""
    link = Link(socket_id)
    pool = Pool(link)
    ledger = Ledger(link)
    try:
        yield ProcessGroup(Issuer(link, pool, ledger, WORLD))
        ledger.require_none()
    except GeneratorExit:
        # Spark has stopped reading, and reports why.
        raise
    except BaseException as error:
        link.report(_describe(error), _blamed(error))
        raise
    finally:
        pool.close()
        link.close("its rank's function has returned")


def call(token: str, function: Callable[[ProcessGroup], object]) -> bytes:
    with joined(_socket_id(token)) as group:
        return _pickled(function(group))


def call_on_rows(token: str, function: Callable[..., object], schema: StructType, batches: Iterable[Any]) -> Any:
    import pandas

    from lockstep import _rows

    with joined(_socket_id(token)) as group:
        result = _pickled(function(group, _rows.frames(batches, schema)))
    return iter([pandas.DataFrame({"value": [result]})])


def map_frames(token: str, function: Callable[..., Any], schema: StructType, batches: Iterable[Any]) -> Iterator[Any]:
    import pandas

    from lockstep import _rows

    with joined(_socket_id(token)) as group:
        yield from _each(function(group, _rows.frames(batches, schema)), (pandas.DataFrame,))


def map_batches(
    token: str, function: Callable[..., Any], schema: StructType, batches: Iterable[Any], output: StructType
) -> Iterator[Any]:
    import pyarrow

    from lockstep import _rows

    with joined(_socket_id(token)) as group:
        result = function(group, _rows.batches(batches, schema))
        yield from _rows.fitted(_each(result, (pyarrow.RecordBatch, pyarrow.Table)), output)


def _socket_id(token: str) -> int:
    """As the Java class PythonFunction works it out."""
    task = TaskContext.get()
    assert task is not None
    digest = hashlib.md5(f"{token}{task.taskAttemptId()}".encode(), usedforsecurity=False).digest()
    return uuid.UUID(bytes=digest, version=3).int % 2**64


def _describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not Path(f.filename).is_relative_to(_PACKAGE)]
    place = f" (in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _blamed(error: BaseException) -> int | None:
    """Returns the rank of a group's failure that led to this error."""
    seen = set()
    cause: BaseException | None = error
    while cause is not None and id(cause) not in seen:
        if isinstance(cause, CollectiveError):
            return cause.failed_rank
        seen.add(id(cause))
        cause = cause.__cause__ or cause.__context__
    return None


def _pickled(result: object) -> bytes:
    try:
        blob: bytes = cloudpickle.dumps(result)  # type: ignore[no-untyped-call]
        return blob
    except Exception as error:
        raise TypeError(
            f"Cannot send the function's result, a {type(result).__name__}, to the driver: {error}"
        ) from None


def _each(result: object, kinds: tuple[type, ...]) -> Iterator[Any]:
    wanted = " or ".join(f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in kinds)
    for part in [result] if isinstance(result, kinds) or not isinstance(result, Iterable) else result:
        if not isinstance(part, kinds):
            raise TypeError(f"The function gave {_checks.shown(part)}: return or yield {wanted}, or [] for no rows")
        yield part
