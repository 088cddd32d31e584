"""Moves and reductions on one of torch's groups, for every type and op, whichever of them its library has."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import torch
import torch.distributed as dist
from torch import Tensor

_FOLDS = {
    "sum": torch.add,
    "avg": torch.add,
    "product": torch.mul,
    "min": torch.minimum,
    "max": torch.maximum,
    "band": torch.bitwise_and,
    "bor": torch.bitwise_or,
    "bxor": torch.bitwise_xor,
}
_HALVES = (torch.float16, torch.bfloat16)


class Transfers:
    """Tensors are flat and contiguous, and ranks are the group's own. A call leaves its input alone."""

    def __init__(self, group: dist.ProcessGroup) -> None:
        self._group = group
        self._size: int = group.size()

    def all_reduce(self, source: Tensor, op: str) -> Tensor:
        if not _is_native(source, op):
            return fold(self.all_gather(source), op)
        total = _widened(source, op).clone()
        options = dist.AllreduceOptions()
        options.reduceOp = _native(op)
        self._group.allreduce([total], options).wait()
        return self._finished(total, op, source.dtype)

    def reduce_scatter(self, source: Tensor, op: str) -> Tensor:
        """For equal parts."""
        count = len(source) // self._size
        if not _is_native(source, op):
            return fold(self.exchange(source.split(count), [count] * self._size), op)
        wide = _widened(source, op)
        total = wide.new_empty(count)
        options = dist.distributed_c10d.ReduceScatterOptions()
        options.reduceOp = _native(op)
        self._group._reduce_scatter_base(total, wide, options).wait()
        return self._finished(total, op, source.dtype)

    def broadcast(self, source: Tensor, root: int) -> Tensor:
        result = source.clone()
        options = dist.BroadcastOptions()
        options.rootRank = root
        self._group.broadcast([result.view(torch.uint8)], options).wait()
        return result

    def all_gather(self, source: Tensor) -> Sequence[Tensor]:
        """For equal parts."""
        result = source.new_empty(len(source) * self._size)
        self._group._allgather_base(result.view(torch.uint8), source.view(torch.uint8)).wait()
        parts: Sequence[Tensor] = result.split(len(source))
        return parts

    def exchange(self, sends: Sequence[Tensor], receives: Sequence[int]) -> Sequence[Tensor]:
        """Sends a tensor to each rank, and returns one from each with so many elements."""
        width = sends[0].element_size()
        result = sends[0].new_empty(sum(receives))
        self._group.alltoall_base(
            result.view(torch.uint8),
            torch.cat(list(sends)).view(torch.uint8),
            [count * width for count in receives],
            [len(part) * width for part in sends],
            dist.AllToAllOptions(),
        ).wait()
        parts: Sequence[Tensor] = result.split(list(receives))
        return parts

    def _finished(self, total: Tensor, op: str, dtype: torch.dtype) -> Tensor:
        return (_divided(total, self._size) if op == "avg" else total).to(dtype)


def fold(parts: Sequence[Tensor], op: str) -> Tensor:
    total = reduce(_FOLDS[op], [_widened(part, op) for part in parts])
    return (_divided(total, len(parts)) if op == "avg" else total).to(parts[0].dtype)


def identity(like: Tensor, op: str) -> Tensor:
    if op == "band":
        return ~torch.zeros_like(like)
    if op not in ("min", "max") or like.dtype == torch.bool:
        return torch.full_like(like, op in ("product", "min"))
    if like.is_floating_point():
        return torch.full_like(like, torch.inf if op == "min" else -torch.inf)
    limits = torch.iinfo(like.dtype)
    return torch.full_like(like, limits.max if op == "min" else limits.min)


def _is_native(source: Tensor, op: str) -> bool:
    """The libraries lack int16 and the bitwise ops, add bools as bytes, and lose a NaN in a minimum or maximum."""
    if source.dtype in (torch.bool, torch.int16):
        return False
    return op in ("sum", "avg", "product") or (op in ("min", "max") and not source.is_floating_point())


def _native(op: str) -> dist.ReduceOp:
    return getattr(dist.ReduceOp, "SUM" if op == "avg" else op.upper())


def _widened(source: Tensor, op: str) -> Tensor:
    """The sum of halves may overflow where their mean does not."""
    return source.float() if op == "avg" and source.dtype in _HALVES else source


def _divided(total: Tensor, ranks: int) -> Tensor:
    return total / ranks if total.is_floating_point() else torch.div(total.long(), ranks, rounding_mode="trunc")
