"""Who sends to whom in a permute."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lockstep import _checks


@dataclass(frozen=True)
class Shift:
    """The permutation that `shift` returns."""

    distance: int

    def __post_init__(self) -> None:
        distance = _checks.integer("distance", self.distance, -_checks.JAVA_INT_MAX)
        object.__setattr__(self, "distance", distance)


def shift(distance: int) -> Shift:
    """Returns the permutation that sends from rank r to rank (r + distance) mod W, for any W."""
    return Shift(distance)


def encode(permutation: object, ranks: int | None) -> dict[str, object]:
    if isinstance(permutation, Shift):
        return {"shift": permutation.distance}
    if isinstance(permutation, (str, Mapping)) or not isinstance(permutation, Iterable):
        raise TypeError(
            f"Invalid permutation {_checks.shown(permutation)}: use lockstep.shift(n) or a list of (source, target)"
        )
    return {"pairs": [_pair(pair, ranks) for pair in permutation]}


def _pair(pair: object, ranks: int | None) -> list[int]:
    ends = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, (str, set, frozenset)) else []
    if len(ends) != 2:
        raise TypeError(f"Invalid pair {_checks.shown(pair)}: give each as (source, target), as in [(0, 1), (1, 0)]")
    return [_checks.rank("source rank", ends[0], ranks), _checks.rank("target rank", ends[1], ranks)]
