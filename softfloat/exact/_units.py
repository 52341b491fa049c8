"""One block of a matrix unit that aligns its terms (spec M10, M12, M13)."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, cast

from softfloat._core.accumulation import Accumulation
from softfloat._core.format import Format
from softfloat._core.units import LATE_EXTRA_BITS, MatrixUnit
from softfloat.exact import _arithmetic
from softfloat.exact._numbers import Finite, Infinite, NaN, Number, unpack
from softfloat.exact._rounding import invalid, pack

TWO = Fraction(2)
NO_EXPONENT = -(1 << 40)  # that of a group of zeros, below all others


class Term(NamedTuple):
    """A value and the exponent that the unit sees, which is not renormalised."""

    value: Fraction
    exponent: int


def add_block(how: Accumulation, pairs: Sequence[tuple[int, int]], c: int) -> int:
    """The accumulator after one block of products."""
    products = [_product(unpack(a, how.formats[0]), unpack(b, how.formats[1])) for a, b in pairs]
    return add_terms(how, [_term(x, *how.formats) for x in products], c)


def add_terms(how: Accumulation, products: Sequence[Term | Infinite | NaN], c: int) -> int:
    unit, to = cast(MatrixUnit, how.unit), how.accumulator
    if unit.style != "aligned":
        limit = TWO ** (to.emax + 1)
        products = [Infinite(x.value < 0) if isinstance(x, Term) and abs(x.value) >= limit else x for x in products]
    terms = [*products, _term(unpack(c, to), to)]
    if any(isinstance(x, NaN) for x in terms) or (Infinite(False) in terms and Infinite(True) in terms):
        return invalid(to, how.policy)[0]
    for x in terms:
        if isinstance(x, Infinite):
            return pack(x, to, how.policy)[0]
    *finite, addend = cast(list[Term], terms)
    total = _aligned([*finite, addend], unit).value if unit.style == "aligned" else _late(finite, addend, unit)
    narrow = unit._result_format(to)
    code = pack(Finite(total < 0, abs(total.numerator), 0, total.denominator), narrow, how.policy)[0]
    if unit.style == "aligned" and code == narrow._sign_bit:
        return 0
    return code << to.mantissa - narrow.mantissa


def _product(a: Number, b: Number) -> Number:
    return NaN() if isinstance(a, NaN) or isinstance(b, NaN) else _arithmetic.mul(a, b) or NaN()


def _term(x: Number, *formats: Format) -> Term | Infinite | NaN:
    """``x`` is a code of one format as unpacked, or the product of two."""
    return Term(x.fraction(), x.exponent + sum(fmt.mantissa for fmt in formats)) if isinstance(x, Finite) else x


def _aligned(terms: Sequence[Term], unit: MatrixUnit) -> Term:
    """The sum of the terms, each truncated at ``alignment_bits`` below the largest exponent."""
    exponents = [x.exponent for x in terms if x.value]
    if not exponents:
        return Term(Fraction(0), NO_EXPONENT)
    exponent = max(exponents if unit.min_exponent is None else [*exponents, unit.min_exponent])
    quantum = TWO ** (exponent - cast(int, unit.alignment_bits))
    return Term(sum(math.trunc(x.value / quantum) for x in terms) * quantum, exponent)


def _late(products: Sequence[Term], addend: Term, unit: MatrixUnit) -> Fraction:
    """M12, M13."""
    bits, is_split = cast(int, unit.alignment_bits), unit.style == "late_split"
    groups = [_aligned(group, unit) for group in ((products[::2], products[1::2]) if is_split else (products,))]
    largest = max(group.exponent for group in groups)
    total = sum((_floor(group.value, largest - bits) for group in groups), Fraction(0))
    exponent = max(largest, addend.exponent)
    is_dropped = is_split and addend.exponent < exponent - bits - 1
    return _floor(total, exponent - bits - LATE_EXTRA_BITS) + (
        0 if is_dropped else _floor(addend.value, exponent - bits)
    )


def _floor(value: Fraction, exponent: int) -> Fraction:
    """``value`` rounded down to a multiple of ``2**exponent``."""
    return value and math.floor(value / TWO**exponent) * TWO**exponent
