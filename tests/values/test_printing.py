"""Text for values, against Python's floats, NumPy's shortest printing, and a search that knows no rounder."""

import itertools
import math
import random
import struct
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import softfloat as sf
from softfloat._core.named import NAMED, p3109_family
from tests.support import every_format

SMALL = [fmt for fmt in NAMED.values() if fmt.bits <= 8]


def random_doubles(count):
    rng = random.Random(5)
    doubles = (struct.unpack("d", rng.randbytes(8))[0] for _ in range(count))
    return [value for value in doubles if math.isfinite(value)]


def test_the_four_notations():
    x = sf.bfloat16("0.1")
    assert (x.decimal(), x.shortest(), x.hex(), x.bits()) == ("0.10009765625", "0.1", "0x1.9ap-4", "0|01111011|1001101")
    assert sf.float8_e8m0fnu(1).bits() == "01111111" and sf.float8_e5m3fnu(1).bits() == "01111|000"
    assert sf.float8_e4m3fn([[448], [-0.0]]).shortest().tolist() == [["450.0"], ["-0.0"]]
    assert Decimal(sf.float64(5e-324).decimal()) == Decimal.from_float(5e-324)


@pytest.mark.parametrize(
    ("value", "text", "representation"),
    [
        (sf.bfloat16("0.1"), "0.10009765625", "bfloat16(0.10009765625)"),
        (sf.float8_e4m3fn(448), "448.0", "float8_e4m3fn(448.0)"),
        (sf.float16("-0"), "-0.0", "float16(-0.0)"),
        (sf.float16("-inf"), "-inf", "float16('-inf')"),
        (sf.float16("nan"), "nan", "float16('nan')"),
        (sf.Value.from_codes(0x7D00, "f16"), "nan", "Value.from_codes(0x7d00, 'float16')"),
        (sf.float64(5e-324), "0x1p-1074", "float64('0x1p-1074')"),
        (sf.float128(2**53 + 1), "9007199254740993.0", "float128('9007199254740993.0')"),
        (sf.Value("0x1p8000000", "e24m3"), "0x1p+8000000", "e24m3('0x1p+8000000')"),
    ],
)
def test_str_and_repr(value, text, representation):
    assert (str(value), f"{value}", repr(value)) == (text, text, representation)


def test_arrays_print_as_numpy_lays_them_out():
    x = sf.float16([[1, 0.1], ["inf", -2]])
    assert str(x) == "[[1.0 0.0999755859375]\n [inf -2.0]]"
    assert repr(x) == "float16([[1.0, 0.0999755859375],\n         ['inf', -2.0]])"
    assert f"{x[0]:.2f}" == "[1.00 0.10]"
    assert repr(sf.float16(np.zeros(10**5))) == "float16([0.0, 0.0, 0.0, ..., 0.0, 0.0, 0.0])"
    assert repr(sf.float16(np.zeros((0, 3)))) == "float16([]).reshape(0, 3)"


def test_repr_evaluates_to_the_same_codes():
    rng = random.Random(6)
    for fmt in NAMED.values():
        codes = range(1 << fmt.bits) if fmt.bits <= 8 else [rng.getrandbits(fmt.bits) for _ in range(100)]
        values = sf.Value.from_codes(list(codes), fmt)
        assert [eval(repr(x), dict(vars(sf))).code for x in values] == list(codes)
        assert eval(repr(values), dict(vars(sf))).codes.tolist() == list(codes)


def shortest_by_search(code, fmt):
    """V8 from the midpoints alone, for the code of a positive value."""

    def value(magnitude):
        field, fraction = divmod(magnitude, 1 << fmt.mantissa)
        hidden = field > 0 or not fmt.has_zero
        return (hidden + Fraction(fraction, 1 << fmt.mantissa)) * Fraction(2) ** (field + (not hidden) - fmt.bias)

    x, high = value(code), (value(code) + value(code + 1)) / 2
    low = (x + value(code - 1)) / 2 if code else 0
    decade = next(power for power in itertools.count(math.floor(math.log10(x)) - 1) if Fraction(10) ** (power + 1) > x)
    for power in itertools.count(decade, -1):
        unit = Fraction(10) ** power
        counts = (math.floor(x / unit), math.ceil(x / unit))
        if fits := [n for n in counts if low < n * unit < high or (n * unit in (low, high) and code % 2 == 0)]:
            return min(fits, key=lambda n: (abs(n * unit - x), n % 2)) * unit


def check_shortest(fmt, codes):
    for code in codes:
        x = sf.Value.from_codes(code, fmt)
        text = x.shortest()
        if x != x:
            assert text.endswith("nan")
            continue
        assert sf.encode(text, fmt) == code, (fmt, text)
        if 0 < x < math.inf:
            assert Fraction(text) == shortest_by_search(code, fmt), (fmt, code)


def test_shortest_for_every_code_up_to_8_bits_and_a_sample_of_16():
    for fmt in (*SMALL, *every_format(5)):
        check_shortest(fmt, range(1 << fmt.bits))
    for fmt in (sf.float16, sf.bfloat16):
        check_shortest(fmt, {*range(0, 1 << 16, 61), *range(0, 1 << 16, 1 << fmt.mantissa)})


@pytest.mark.slow
def test_shortest_for_every_code_up_to_16_bits():
    for fmt in (sf.float16, sf.bfloat16, *(fmt for bits in range(3, 9) for fmt in p3109_family(bits).values())):
        check_shortest(fmt, range(1 << fmt.bits))


def test_shortest_equals_pythons_and_numpys():
    for value in (*random_doubles(300), *(2.0**power for power in range(-1074, 1024, 13)), 5e-324, 1e23, 1e16, 1e-5):
        assert sf.float64(value).shortest() == repr(value)
    for value in np.arange(1, 0x7F800000, 5_000_011, dtype=np.uint32).view(np.float32):
        assert Decimal(sf.float32(value).shortest()) == Decimal(np.format_float_scientific(value))
    assert sf.float128("0.1").shortest() == "0.1" and sf.float128("-1e4000").shortest() == "-1e+4000"


def test_format_specs_are_those_of_floats():
    rng = random.Random(7)
    values = [0.0, -0.0, 0.5, 2.5, -0.0004, 999.9996, 1234567.0, 1e16, 1e-5, 100.0, math.inf, -math.inf, math.nan]
    parts = [
        ["", "", "<", "*^", "0=", "_>", "=", "0<"], ["", "+", " ", "-"], ["", "z"], ["", "#"], ["", "0"],
        ["", "3", "12", "13"], ["", ",", "_"], ["", ".0", ".1", ".3", ".30"], ["", *"eEfFgG"],
    ]  # fmt: skip
    for value in values * 300 + random_doubles(500):
        spec = "".join(map(rng.choice, parts))
        if "." in spec or spec[-1:] in set("eEfFgG"):
            assert format(sf.float64(value), spec) == format(value, spec), (value, spec)


def test_format_specs_start_from_the_exact_value():
    assert f"{sf.float128(2**112 + 1):,.1f}" == f"{2**112 + 1:,}.0"
    assert f"{sf.float128('1/3'):.30e}" == "3.333333333333333333333333333333e-01"
    assert f"{sf.float128('1e4000'):.3g}" == "1e+4000"
    assert f"{sf.float64(0.1):.17%}" == "10.00000000000000056%"  # a float is multiplied by 100, and rounded, first
    assert f"{sf.bfloat16('0.1'):>+16}|{sf.float16(1024):,}" == "  +0.10009765625|1,024.0"
    with pytest.raises(ValueError, match="invalid format spec 'd'"):
        format(sf.float16(1), "d")
