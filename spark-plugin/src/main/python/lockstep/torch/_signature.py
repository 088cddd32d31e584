"""What the ranks compare before a call on a device, where a disagreement would hang or corrupt memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lockstep._guest import wire

NAMES = {
    wire.ALL_REDUCE: "all_reduce",
    wire.BROADCAST: "broadcast",
    wire.ALL_GATHER: "all_gather",
    wire.REDUCE_SCATTER: "reduce_scatter",
    wire.PERMUTE: "permute",
    wire.REDUCE: "reduce",
    wire.GATHER: "gather",
    wire.SCATTER: "scatter",
    wire.ALL_TO_ALL: "all_to_all",
    wire.SCAN: "scan",
    wire.EXCLUSIVE_SCAN: "exclusive_scan",
}


class Signature(NamedTuple):
    """One rank's call.

    Attributes:
        common: What must be the same on all ranks, in words.
        sends: How many elements go to each rank.
        receives: How many elements come from each rank.
        member: The rank's number in torch's default group.
    """

    common: str
    sends: Sequence[int]
    receives: Sequence[int]
    member: int


def disagreement(calls: Sequence[Signature]) -> str | None:
    """Every rank finds the same one."""
    for rank, call in enumerate(calls):
        if call.common != calls[0].common:
            return f"rank 0 calls {calls[0].common}, but rank {rank} calls {call.common}"
    for source, call in enumerate(calls):
        for target, count in enumerate(call.sends):
            if count != (room := calls[target].receives[source]):
                return f"in {call.common}, rank {source} has {count} elements for rank {target}, which expects {room}"
    return None
