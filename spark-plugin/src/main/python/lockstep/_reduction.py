"""What a reducing verb is asked for."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from lockstep import _checks

_OPS = ("sum", "avg", "product", "min", "max", "band", "bor", "bxor")


@dataclass(frozen=True)
class Reduction:
    """One column to reduce, with its op and the name of its result.

    The ops are sum, avg, product, min, max, band, bor and bxor, in any letter case.
    """

    op: str
    column: str
    name: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "op", checked_op(self.op))
        _checks.name("column", self.column)
        if self.name is not None:
            _checks.name("result column", self.name)


def encode(arguments: tuple[object, ...]) -> list[dict[str, object]]:
    """Takes an op and its columns, or reductions alone."""
    if arguments and isinstance(arguments[0], str):
        op = checked_op(arguments[0])
        reductions = [Reduction(op, _checks.name("column", column)) for column in arguments[1:]]
    else:
        reductions = [_checked_reduction(argument) for argument in arguments]
    if not reductions:
        raise ValueError("No column to reduce: give an op and columns, as in ('sum', 'a', 'b'), or Reductions")
    return [asdict(reduction) for reduction in reductions]


def checked_op(op: object) -> str:
    lower = _checks.name("op", op).lower()
    if lower not in _OPS:
        raise ValueError(f"Unknown op {op!r}: use one of {', '.join(_OPS)}")
    return lower


def _checked_reduction(value: object) -> Reduction:
    if not isinstance(value, Reduction):
        raise TypeError(
            f"Invalid reduction {_checks.shown(value)}: give an op and columns, as in ('sum', 'a', 'b'),"
            " or each as an argument like lockstep.Reduction('max', 'a', name='top')"
        )
    return value
