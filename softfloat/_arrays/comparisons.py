"""Comparisons and other questions about codes (spec/arithmetic.md).

The operands broadcast, and ``fmt`` is their format or a tuple with one for each: values are compared exactly.
A signaling comparison raises invalid for any NaN, a quiet one for a signaling NaN alone; ``signaling`` overrides
IEEE 754's choice. The other keywords are those of ``encode``.
"""

from typing import Any, Unpack

from softfloat._arrays.dispatch import Options, apply
from softfloat._core.named import FormatLike


def equal(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """``a == b``. Quiet by default."""
    return apply("equal", (a, b), fmt, None, {**options, "signaling": signaling})


def not_equal(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """``a != b``, which is true for NaN. Quiet by default."""
    return apply("not_equal", (a, b), fmt, None, {**options, "signaling": signaling})


def less(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """``a < b``. Signaling by default."""
    return apply("less", (a, b), fmt, None, {**options, "signaling": signaling})


def less_equal(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """``a <= b``. Signaling by default."""
    return apply("less_equal", (a, b), fmt, None, {**options, "signaling": signaling})


def greater(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """``a > b``. Signaling by default."""
    return apply("greater", (a, b), fmt, None, {**options, "signaling": signaling})


def greater_equal(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """``a >= b``. Signaling by default."""
    return apply("greater_equal", (a, b), fmt, None, {**options, "signaling": signaling})


def unordered(a: Any, b: Any, fmt: FormatLike, *, signaling: bool | None = None, **options: Unpack[Options]) -> Any:
    """Whether either operand is NaN. Quiet by default."""
    return apply("unordered", (a, b), fmt, None, {**options, "signaling": signaling})


def total_order(a: Any, b: Any, fmt: FormatLike, **options: Unpack[Options]) -> Any:
    """Whether ``a`` comes no later than ``b`` in the order -NaN, -inf, ..., -0, +0, ..., +inf, +NaN."""
    return apply("total_order", (a, b), fmt, None, options)


def ulp_distance(a: Any, b: Any, fmt: FormatLike, **options: Unpack[Options]) -> Any:
    """How many steps of one format lie between ``a`` and ``b``, as uint64. NaN is an error unless ``flags=True``."""
    return apply("ulp_distance", (a, b), fmt, None, options)


def classify(a: Any, fmt: FormatLike, **options: Unpack[Options]) -> Any:
    """The ``Class`` of each code; in an array, as uint8."""
    return apply("classify", (a,), fmt, None, options)
