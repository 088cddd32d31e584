"""Who sends to whom in a permute."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from lockstep import _checks


@dataclass(frozen=True)
class Shift:
    """The permutation that `shift` returns."""

    distance: int

    def __post_init__(self) -> None:
        distance = _checks.integer("distance", self.distance, -_checks.JAVA_INT_MAX)
        object.__setattr__(self, "distance", distance)


Permutation: TypeAlias = Shift | Iterable[Sequence[int]]
"""What `permute` takes: the result of `shift`, or (source, target) pairs."""


def shift(distance: int) -> Shift:
    """Returns the permutation that sends from rank r to rank (r + distance) mod W, for any W."""
    return Shift(distance)


def encode(permutation: object, ranks: int | None) -> dict[str, object]:
    if isinstance(permutation, Shift):
        return {"shift": permutation.distance}
    return {"pairs": pairs(permutation, ranks)}


def pairs(permutation: object, ranks: int | None) -> list[list[int]]:
    if isinstance(permutation, (str, Mapping)) or not isinstance(permutation, Iterable):
        raise TypeError(
            f"Invalid permutation {_checks.shown(permutation)}: use lockstep.shift(n) or a list of (source, target)"
        )
    checked = [_pair(pair, ranks) for pair in permutation]
    for end, (role, remedy) in enumerate([("source", "broadcast"), ("target", "all_gather")]):
        if repeated := [rank for rank, count in Counter(pair[end] for pair in checked).items() if count > 1]:
            raise ValueError(f"Repeated {role} {repeated[0]} in {checked}: give each {role} once, or use {remedy}")
    return checked


def _pair(pair: object, ranks: int | None) -> list[int]:
    ends = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, (str, set, frozenset)) else []
    if len(ends) != 2:
        raise TypeError(f"Invalid pair {_checks.shown(pair)}: give each as (source, target), as in [(0, 1), (1, 0)]")
    return [_checks.rank("source rank", ends[0], ranks), _checks.rank("target rank", ends[1], ranks)]
