"""How far a matrix product can be from the true one when its order of summation is unknown (spec M16).

Every step here is one of the library's own, rounded away from the claim, so the bound does not lean on the host.
"""

from typing import Any, NamedTuple

import numpy as np

from softfloat._arrays import arithmetic, comparisons, inputs
from softfloat._arrays.casts import convert, decode, encode
from softfloat._arrays.inputs import Array
from softfloat._core.accumulation import resolve_product
from softfloat._core.errors import switch, whole_number
from softfloat._core.format import Format
from softfloat._core.named import FormatLike, float64
from softfloat._core.policy import Policy
from softfloat._matmul.functions import matmul

_UP, _DOWN = Policy("toward_positive"), Policy("toward_negative")
_SHOWN = 5


def matmul_bound(
    a: Any,
    b: Any,
    fmt: FormatLike,
    to: FormatLike = None,
    c: Any = None,
    *,
    accumulator: FormatLike = None,
    nearest: bool = False,
    precision: int | None = None,
    flush: bool = False,
    threads: int = 1,
) -> Any:
    """For each element of ``a @ b + c``, a float64 bound on the error of any finite result, in any order of summation.

    The operands are those of ``softfloat.matmul``. The backend adds in ``accumulator`` (by default ``to``) or better.

    - ``nearest``: every step is rounded to nearest, which makes the bound about 4 times tighter. By default a step
      may round in any direction, or align and truncate its terms as a tensor core does.
    - ``precision``: the significant bits that a step keeps, if fewer than the accumulator's: 14 for fp8 on Hopper.
    - ``flush``: subnormal operands and results may become zero.

    Where the true result is infinite or NaN, so is the bound.
    """
    analysis = _analyse(a, b, fmt, to, c, accumulator, nearest, precision, flush, threads)
    bound = decode(np.where(_is_finite(analysis.low), analysis.bound, _magnitude(analysis.low)), float64)
    return bound if bound.ndim else bound.item()


def assert_matmul_close(
    got: Any,
    a: Any,
    b: Any,
    fmt: FormatLike,
    to: FormatLike = None,
    c: Any = None,
    *,
    accumulator: FormatLike = None,
    nearest: bool = False,
    precision: int | None = None,
    flush: bool = False,
    threads: int = 1,
) -> None:
    """Raise AssertionError unless ``got``, codes or a typed array of ``to``, is within ``matmul_bound`` of the truth.

    An infinity or a NaN passes only where the true result is one, or where some order of summation can overflow.
    """
    __tracebackhide__ = True
    analysis = _analyse(a, b, fmt, to, c, accumulator, nearest, precision, flush, threads)
    codes, found = inputs.read_values(got)
    if isinstance(found, Format) and found is not analysis.to:
        raise TypeError(f"got holds values of {found}, but the result's format is {analysis.to}")
    codes = inputs.read_codes(codes, analysis.to, "got")
    if codes.shape != analysis.low.shape:
        raise ValueError(f"got has the shape {codes.shape}, but the product has {analysis.low.shape}")
    value = convert(codes, analysis.to, float64)
    wrong = np.flatnonzero(~_is_possible(value, analysis))
    if wrong.size:
        lines = [f"{wrong.size} of {codes.size} results are further from the true product than rounding can explain"]
        for index in wrong[:_SHOWN]:
            result, truth, bound = (decode(int(x.flat[index]), float64) for x in (value, analysis.low, analysis.bound))
            lines.append(f" {inputs.position(index, codes.shape)}: got {result}, true {truth}, bound {bound:.3g}")
        raise AssertionError("\n".join(lines))


class _Analysis(NamedTuple):
    """Arrays of float64 codes, and what else may happen."""

    to: Format
    low: Array  # the true result, rounded down
    bound: Array
    may_overflow: Array  # in a partial sum; the last conversion is judged from the bound
    may_be_invalid: bool  # a flushed operand may meet an infinity


def _analyse(
    a: Any, b: Any, fmt: Any, to: Any, c: Any, accumulator: Any, nearest: Any, precision: Any, flush: Any, threads: int
) -> _Analysis:
    product = resolve_product(fmt, to, "exact", {"accumulator": accumulator})
    formats, to, accumulator = product.accumulation.formats, product.to, product.accumulation.accumulator
    nearest, flush = switch("nearest", nearest), switch("flush", flush)
    for each in (*formats, to, accumulator):
        if each.mantissa > float64.mantissa or each.emax > float64.emax or each.emin < float64.emin:
            raise ValueError(f"the bound is computed in float64, which does not hold {each}")
    for each in (to, accumulator):
        if not (each.signed and (each.has_infinity or each.has_nan)):
            raise ValueError(f"no bound holds for sums in {each}, which has no sign or hides an overflow")
    most = accumulator.mantissa + 1
    precision = most if precision is None else whole_number("precision", precision, 1, most)
    a, b, c = map(inputs.read_codes, (a, b, 0 if c is None else c), (*formats, to), "abc")
    low = np.asarray(matmul(a, b, formats, float64, convert(c, to, float64), policy=_DOWN, threads=threads), np.uint64)

    def total(subnormal: str, policy: Policy) -> Array:
        """The sum of the terms' magnitudes."""
        (x, x_format), (y, y_format), addend = (
            _sizes(*pair, subnormal) for pair in zip((a, b, c), (*formats, to), strict=True)
        )
        sums = matmul(x, y, (x_format, y_format), float64, convert(*addend, float64), policy=policy, threads=threads)
        return np.asarray(sums, np.uint64)

    depth = a.shape[-1]
    size = total("keep" if nearest else "raise", _UP)
    growth = _growth(-precision + (not nearest), (depth + 1) * (1 if nearest else 2))
    tiny = _power(accumulator.emin if flush else accumulator.emin - precision + 1)
    underflow = _mul(_mul(encode(4 * (depth + 1), float64), tiny), _add(growth, _power(0)))
    bound = _add(_mul(growth, size), underflow)
    may_overflow = _exceeds(_add(size, bound), accumulator)
    if flush:
        bound = _add(bound, arithmetic.sub(size, total("drop", _DOWN), float64, policy=_UP))
    if not to._holds(accumulator):
        reach = _add(arithmetic.next_up(_magnitude(low), float64), bound)
        last = _add(_mul(reach, _power(-to.mantissa - nearest)), _power(to.emin - to.mantissa * (not flush)))
        bound = _add(bound, last)
    # 0 * inf: there is no term, and a growth beyond float64's range.
    bound = np.where(_is_nan(bound), np.uint64(float64._max_code + 1), bound)
    return _Analysis(to, low, bound, may_overflow, flush)


def _is_possible(value: Array, analysis: _Analysis) -> Array:
    to, low, bound, may_overflow, may_be_invalid = analysis
    least = arithmetic.sub(low, bound, float64, policy=_DOWN)
    most = _add(arithmetic.next_up(low, float64), bound)
    within = comparisons.less_equal(least, value, float64) & comparisons.less_equal(value, most, float64)
    # Overflow in the last conversion gives an infinity of the right sign, or NaN where the format has none.
    is_nan, negative = _is_nan(value), value != _magnitude(value)
    upward, downward = _exceeds(most, to), _exceeds(arithmetic.neg(least, float64), to)
    overflows = np.where(is_nan, (upward | downward) & (not to.has_infinity), np.where(negative, downward, upward))
    if_finite = np.where(_is_finite(value), within, may_overflow | overflows)
    if_infinite = (value == low) | is_nan & (may_overflow | may_be_invalid | (not to.has_infinity))
    return np.where(_is_finite(low), if_finite, np.where(_is_nan(low), is_nan, if_infinite))


def _sizes(codes: Array, fmt: Format, subnormal: str) -> tuple[Array, Format]:
    """Magnitudes, with 0 for specials. A subnormal is kept, dropped, or raised to the exponent that a unit sees."""
    wide = Format(float64.exponent, max(fmt.mantissa, 1))
    sizes = convert(codes, fmt, wide) & wide._magnitude_mask
    normal = wide.code_dtype.type(fmt.emin + wide.bias << wide.mantissa)
    if subnormal != "keep":
        sizes = np.where((sizes != 0) & (sizes < normal), normal if subnormal == "raise" else 0, sizes)
    return np.where(sizes > wide._max_code, 0, sizes), wide


def _growth(exponent: int, steps: int) -> int:
    """``(1 + 2**exponent)**steps - 1``, by squaring."""
    result, factor = 0, _power(exponent)
    while steps:
        if steps & 1:
            result = _add(_add(result, factor), _mul(result, factor) if result else 0)
        factor, steps = _add(_add(factor, factor), _mul(factor, factor)), steps >> 1
    return result


def _power(exponent: int) -> Any:
    return arithmetic.scalb(float64.bias << float64.mantissa, exponent, float64, policy=_UP)


def _add(x: Any, y: Any) -> Any:
    return arithmetic.add(x, y, float64, policy=_UP)


def _mul(x: Any, y: Any) -> Any:
    return arithmetic.mul(x, y, float64, policy=_UP)


def _exceeds(x: Array, fmt: Format) -> Any:
    return ~comparisons.less_equal(x, convert(fmt._max_code, fmt, float64), float64)


def _magnitude(x: Array) -> Array:
    return np.asarray(x & float64._magnitude_mask)


def _is_finite(x: Array) -> Array:
    return _magnitude(x) <= float64._max_code


def _is_nan(x: Array) -> Array:
    return _magnitude(x) > float64._max_code + 1
