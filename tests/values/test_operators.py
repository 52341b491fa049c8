"""Promotion and operators, against NumPy's float16, Python's floats and a search among exact Fractions."""

import bisect
import itertools
import math
import operator
import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import softfloat as sf
from tests.support import every_format

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
SPECIALS = [0.0, -0.0, 1.0, -1.0, 2.5, -7.0, 2.0**-24, 65504.0, math.inf, -math.inf, math.nan]
HALVES = np.arange(0x7C00, dtype=np.uint16).view(np.float16).tolist()


def nearest_half(exact):
    """The float16 nearest to a Fraction, found by search."""
    if abs(exact) >= 65520:
        return math.inf if exact > 0 else -math.inf
    above = min(bisect.bisect(HALVES, abs(exact)), len(HALVES) - 1)
    best = min((above - 1, above), key=lambda code: (abs(Fraction(HALVES[code]) - abs(exact)), code % 2))
    return HALVES[best] if exact >= 0 else -HALVES[best]


def same(got, expected):
    return repr(float(got)) == repr(float(expected))


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        ("bf16", "bf16", "bf16"),
        ("e2m1", "e2m1", "e2m1"),
        ("bf16", "f16", "f32"),
        ("e4m3fn", "f16", "f32"),
        ("e4m3fn", "e4m3fnuz", "f32"),
        ("e8m0", "e2m1", "f32"),
        ("tf32", "bf16", "f32"),
        ("f32", "bf16", "f32"),
        ("f64", "e5m2", "f64"),
        ("f32", "f64", "f64"),
        ("f128", "f64", "f128"),
        ("e8m30", "f16", "e8m30"),
        ("e8m30", "e9m23", "f64"),
        ("e11m4", "e5m2", "f64"),
        ("e12m3", "f64", "f128"),
        ("e19m236", "f128", "e19m236"),
    ],
)
def test_promotion(a, b, result):
    x, y = sf.Value(2, a), sf.Value(4, b)
    assert (x * y / 2).format is (y + x).format is sf.get_format(result)


def test_formats_that_nothing_holds_are_refused_but_compare():
    x, y = sf.Value(1, "e20m3"), sf.Value(1, "e5m200")
    with pytest.raises(TypeError, match="e20m3 and e5m200 have no common format"):
        x + y
    assert x == y


def test_numpy_floats_have_a_format_and_other_numbers_do_not():
    x = sf.bfloat16(1)
    untyped = [2, True, 0.1, Fraction(1, 3), 10**30, np.int64(3), np.arange(2), [0.1, 2], (0.5,), range(2)]
    typed = [np.float16(1), np.ones(2, np.float32), np.float64(0.1), np.array(1.0), np.ones(2, ">f8")]
    for other, name in [*((each, "bf16") for each in untyped), *zip(typed, ["f32"] * 2 + ["f64"] * 3, strict=True)]:
        assert (x + other).format is (other + x).format is sf.get_format(name), other
    assert (x + np.longdouble(2) ** -60) - 1 == np.longdouble(1) + np.longdouble(2) ** -60 - 1
    assert (x + np.ones(2, np.longdouble)).tolist() == [2, 2]


def test_typed_arrays_of_peers_promote():
    ml_dtypes, torch = pytest.importorskip("ml_dtypes"), pytest.importorskip("torch")
    x = sf.bfloat16([1, 2])
    for other in (np.ones(2, ml_dtypes.bfloat16), ml_dtypes.bfloat16(1), torch.ones(2, dtype=torch.bfloat16)):
        assert repr(x + other) == repr(other + x) == "bfloat16([2.0, 3.0])"
    assert (x * torch.ones(2, dtype=torch.float16)).format is sf.float32


@pytest.mark.parametrize("other", ["1", None, 1j, Decimal(1), [None], np.array(["1"]), np.float32, {1}, sf.float16])
def test_what_is_no_operand(other):
    with pytest.raises(TypeError):
        sf.float16(1) + other
    if not isinstance(other, Decimal | np.ndarray):
        assert (sf.float16(3) == other) is False


def test_a_python_number_is_not_rounded_before_the_operation():
    # Rounded first, each addend would be half an ulp of 1, and the tie would go down.
    for addend in (2.0**-8 + 2.0**-40, Fraction(1, 256) + Fraction(1, 3**90)):
        assert (sf.bfloat16(1) + addend).code == (addend + sf.bfloat16(1)).code == 0x3F81
        assert (sf.bfloat16([1]) + addend).codes.tolist() == [0x3F81]
        assert operator.add(sf.bfloat16(1), [addend]).codes.tolist() == [0x3F81]
    assert (sf.bfloat16(2**62) + np.array([2**54 + 1, 2**54])).tolist() == [2**62 + 2**55, 2**62]
    assert sf.float8_e4m3fn(0.5) * 800 == 384  # 800 itself would be NaN
    assert sf.float16(2.0**-24) * 10**400 == math.inf


@pytest.mark.parametrize("operation", [*ARITHMETIC, operator.floordiv, operator.mod])
def test_one_rounding_of_the_exact_result(operation):
    rng = random.Random(1)
    for _ in range(150):
        a, b = (rng.choice(HALVES[1:]) * rng.choice((1, -1)) for _ in range(2))
        x = sf.float16(a)
        third = Fraction(rng.randint(1, 10**6), rng.choice((-3, 7, 3**9, -(7**9))))
        for other in (sf.float16(b), b * rng.random(), rng.randint(1, 70000), third):
            assert operation(x, other) == nearest_half(operation(Fraction(a), Fraction(other)))
            assert operation(other, x) == nearest_half(operation(Fraction(other), Fraction(a)))


@pytest.mark.parametrize("operation", [*ARITHMETIC, operator.floordiv, operator.mod])
def test_special_operands_go_as_in_numpy(operation):
    with np.errstate(all="ignore"):
        for a, b in itertools.product(SPECIALS, repeat=2):
            assert same(operation(sf.float16(a), sf.float16(b)), np.float16(operation(np.float64(a), b))), (a, b)
        for a, b in itertools.product(SPECIALS, (Fraction(1, 3), Fraction(-10, 3))):
            if a == 0 or not math.isfinite(a):
                assert same(operation(sf.float16(a), b), np.float16(operation(np.float64(a), float(b)))), (a, b)
                assert same(operation(b, sf.float16(a)), np.float16(operation(float(b), np.float64(a)))), (a, b)


def test_powers():
    rng = random.Random(2)
    for _ in range(300):
        a, n = rng.choice(HALVES[0x3000:0x4800]) * rng.choice((1, -1)), rng.randint(-9, 9)
        assert same(sf.float16(a) ** n, nearest_half(Fraction(a) ** n))
    with np.errstate(all="ignore"):
        for a, n in itertools.product(SPECIALS, range(-3, 4)):
            assert same(sf.float16(a) ** n, np.float16(np.float64(a) ** n)), (a, n)
    assert (2 ** sf.float16([3, -1])).tolist() == [8, 0.5]
    assert sf.float16(0.5) ** 10**30 == 0
    with pytest.raises(ValueError, match="integer exponents only"):
        sf.float16(2) ** 0.5
    with pytest.raises(ValueError, match="too large"):
        sf.float16(3) ** 10**9
    assert divmod(sf.float16(-7), 2) == (-4, 1)


def test_arrays_broadcast_and_equal_numpy_float16():
    rng = np.random.default_rng(3)
    a, b = (rng.standard_normal(shape).astype(np.float16) for shape in ((30, 1), 40))
    for operation in ARITHMETIC:
        assert np.array_equal(operation(sf.float16(a), sf.float16(b)).codes, operation(a, b).view(np.uint16))
    assert np.array_equal(sf.float16(a) < sf.float16(b), a < b)
    with pytest.raises(ValueError, match="do not broadcast"):
        sf.float16([1, 2]) + sf.float16([1, 2, 3])


def test_a_matrix_product_is_rounded_once():
    row = sf.bfloat16([256, 1, 1])  # added one by one, the ones would be lost
    assert repr(row @ sf.bfloat16([1, 1, 1])) == "bfloat16(258.0)"
    assert repr(np.ones((1, 3), int) @ row) == "bfloat16([258.0])"
    with pytest.raises(TypeError, match="numbers that a format holds"):
        row @ [1, 1, Fraction(1, 3)]


def test_a_nan_that_the_format_lacks_is_an_error():
    with pytest.raises(ValueError, match="has no NaN"):
        sf.float4_e2m1fn(0) / 0
    with pytest.raises(ValueError, match=r"at index 1 .* has no NaN"):
        sf.float4_e2m1fn(1) % [1, 0]


@pytest.mark.parametrize("comparison", COMPARISONS)
def test_comparisons_are_exact(comparison):
    others = [*SPECIALS, 0.1, 0.0999755859375, 65505, 10**400, -(10**400), Fraction(1, 10), Fraction(819, 8192)]
    for a, other in itertools.product([*SPECIALS, 0.0999755859375], others):
        x = sf.float16(a)
        assert comparison(x, other) is comparison(a, other), (a, other)
        assert comparison(other, x) is comparison(other, a), (a, other)
    assert comparison(sf.float16(0.1), others).tolist() == [comparison(0.0999755859375, each) for each in others]
    for text in ("0.1", "0.0999755859375", "1e999999999", "-1e-999999999", "-inf"):
        expected = comparison(Decimal("0.0999755859375"), Decimal(text))
        assert comparison(sf.float16(0.1), Decimal(text)) is comparison(sf.float16(0.1), mpmath.mpf(text)) is expected
    assert comparison(sf.float32(2**60), np.array([2**60 + 1])).tolist() == [comparison(2**60, 2**60 + 1)]
    assert comparison(np.float32(0.1), sf.float16(0.1)) is comparison(0.1, 0.0999755859375)


def test_equal_numbers_hash_alike():
    for fmt in (*every_format(4), sf.float8_e5m2, sf.float8_e8m0fnu):
        for code in range(1 << fmt.bits):
            x, value = sf.Value.from_codes(code, fmt), sf.decode(code, fmt)
            assert hash(x) == hash(value) if value == value else x != x and x in {x}
    assert hash(sf.float128("1/3")) == hash(Fraction(2**114 // 3, 2**114))
    assert {1: "one"}[sf.bfloat16(1)] == "one"
    assert len({sf.float16(0.5), sf.bfloat16(0.5), 0.5, Fraction(1, 2), Decimal("0.5")}) == 1
    with pytest.raises(TypeError, match="needs a scalar"):
        hash(sf.float16([1]))
