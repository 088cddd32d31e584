"""Keys and values that the ranks of a group share. The Java class StoreTable has the verbs."""

from __future__ import annotations

from contextlib import suppress

from lockstep._guest import wire
from lockstep._guest.link import Link


class Store:
    """All ranks make one together. After that, any thread of any rank uses it alone."""

    def __init__(self, link: Link, group: int) -> None:
        self._link = link
        (self._number,) = link.request((wire.OPEN_STORE, group)).words

    def ask(self, verb: str, key: str = "", *values: bytes) -> bytes | None:
        blobs = self._link.request((wire.STORE, self._number), [verb.encode(), key.encode(), *values]).blobs
        return bytes(blobs[0]) if blobs else None

    def close(self) -> None:
        """Ends it for all ranks."""
        with suppress(RuntimeError):
            self._link.request((wire.CLOSE, self._number))
