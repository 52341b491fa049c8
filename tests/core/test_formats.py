"""Formats: their properties, limits, names and refusals."""

import copy
import dataclasses
import random
from fractions import Fraction

import numpy as np
import pytest

import softfloat as sf
from softfloat._core.named import NAMED, p3109_family
from softfloat._core.spelling import STANDARD
from tests.support import all_codes, every_format, random_format

FINFO = "bits eps epsneg machep negep max min nexp nmant iexp maxexp minexp tiny smallest_normal smallest_subnormal"


def test_float16_limits():
    assert sf.float16.limits() == (0x0400, 0xFBFF, 0x7BFF, 0x1400, 0x0001, 0x7C00, 0x7E00, 0x7D00)
    assert sf.float16.limits(all_ones_nan=True)[-2:] == (0x7FFF, 0x7DFF)
    assert sf.bfloat16.limits() == (0x0080, 0xFF7F, 0x7F7F, 0x3C00, 0x0001, 0x7F80, 0x7FC0, 0x7FA0)


def test_limits_that_a_format_lacks_are_none():
    assert sf.float8_e4m3fn.limits() == (0x08, 0xFE, 0x7E, 0x20, 1, None, 0x7F, None)
    assert sf.float8_e4m3fnuz.limits(all_ones_nan=True) == (0x08, 0xFF, 0x7F, 0x28, 1, None, 0x80, None)
    assert sf.float4_e2m1fn.limits() == (2, 0xF, 7, 1, 1, None, None, None)
    assert sf.float8_e8m0fnu.limits() == (0, 0, 0xFE, 0x7F, 0, None, 0xFF, None)
    assert sf.Format(1, 2).limits() == (None, 0xB, 3, None, 1, 4, 6, 5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_properties_equal_numpy_finfo(dtype):
    for name in [*FINFO.split(), "precision"]:
        assert getattr(sf.get_format(dtype), name) == getattr(np.finfo(dtype), name), name
    assert dtype(sf.get_format(dtype).resolution) == np.finfo(dtype).resolution


@pytest.mark.parametrize("name", [name for name in STANDARD if "_" in name or name == "bfloat16"])
def test_properties_equal_ml_dtypes_finfo(name):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    dtype = getattr(ml_dtypes, name)
    assert sf.get_format(dtype) is sf.get_format(np.dtype(dtype)) is getattr(sf, name)
    for key in FINFO.split():
        assert getattr(getattr(sf, name), key) == float(getattr(ml_dtypes.finfo(dtype), key)), key


def test_properties_agree_with_the_codes_of_every_small_format():
    for fmt in every_format(7):
        values = sf.decode(all_codes(fmt), fmt)
        finite = values[np.isfinite(values)]
        assert (fmt.min, fmt.max, fmt.smallest_subnormal) == (finite.min(), finite.max(), finite[finite > 0].min()), fmt
        assert 2.0**fmt.emax <= fmt.max < 2.0 ** (fmt.emax + 1)
        seen = (np.isnan(values).any(), np.isinf(values).any(), 0 in values, np.signbit(values[values == 0]).any())
        assert seen == (fmt.has_nan, fmt.has_infinity, fmt.has_zero, fmt.has_negative_zero), fmt


def test_values_beyond_float64_are_fractions():
    assert sf.float128.max == (2 - Fraction(1, 2**112)) * 2**16383
    assert sf.float128.smallest_subnormal == Fraction(1, 2**16494)
    assert sf.float128.precision == 33


@pytest.mark.parametrize(
    ("names", "fmt"),
    [
        ("f16 FP16 half binary16 Float16 e5m10 ieee_e5m10", sf.Format(5, 10)),
        ("bf16 bfloat16 e8m7", sf.Format(8, 7)),
        ("tf32", sf.Format(8, 10)),
        ("f128 binary128", sf.Format(15, 112)),
        ("e4m3fnuz float8_e4m3fnuz Binary8p4sf e4m3b8fnuz", sf.Format(4, 3, fnuz=True)),
        ("float8_e4m3 ieee_e4m3 e4m3b7", sf.Format(4, 3)),
        ("e4m3b11fnuz", sf.Format(4, 3, True, bias=11)),
        ("e2m1 e2m1fn float4_e2m1fn", sf.Format(2, 1, specials="finite")),
        ("ieee_e2m1", sf.Format(2, 1)),
        ("e3m3fn", sf.Format(3, 3, specials="fn")),
        ("e8m0 e8m0fnu", sf.Format(8, 0, specials="scale", signed=False)),
        ("e5m3fnu", sf.Format(5, 3, specials="fn", signed=False)),
        ("binary8p3se", sf.Format(5, 2, bias=16, specials="p3109")),
        ("binary8p4uf", sf.Format(5, 3, bias=16, specials="fn", signed=False)),
        ("e19m236", sf.Format(19, 236)),
    ],
)
def test_names(names, fmt):
    assert {sf.get_format(name) for name in names.split()} == {fmt}


def test_every_name_and_repr_reads_back():
    rng = random.Random(0)
    for fmt in [*NAMED.values(), *every_format(8), *(random_format(rng, 20, 200) for _ in range(500))]:
        assert sf.get_format(fmt.name) is eval(repr(fmt), vars(sf)) is fmt


@pytest.mark.parametrize("bits", range(3, 9))
def test_the_p3109_family_equals_gfloat(bits):
    gfloat = pytest.importorskip("gfloat")
    from gfloat.formats import format_info_p3109
    from gfloat.types import Domain, Signedness

    for name, fmt in p3109_family(bits).items():
        signedness = Signedness.Signed if fmt.signed else Signedness.Unsigned
        info = format_info_p3109(
            bits, fmt.mantissa + 1, signedness, Domain.Extended if name[-1] == "e" else Domain.Finite
        )
        theirs = [gfloat.decode_float(info, code).fval for code in range(2**bits)]
        np.testing.assert_array_equal(sf.decode(all_codes(fmt), fmt), theirs, name)


def test_formats_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        sf.float16.bias = 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        del sf.float16.bias
    assert copy.deepcopy(sf.float16) is sf.Format(np.int64(5), 10)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sf.Format(0, 3), ValueError, "exponent bits must be from 1 to 24"),
        (lambda: sf.Format(10**9, 3), ValueError, "exponent bits must be from 1 to 24"),
        (lambda: sf.Format(4, -1), ValueError, "mantissa bits must be from 0 to 65536"),
        (lambda: sf.Format(4.0, 3), TypeError, "must be an integer"),
        (lambda: sf.Format(True, 3), TypeError, "must be an integer"),
        (lambda: sf.Format(4, 3, "fn"), TypeError, "fnuz must be True or False"),
        (lambda: sf.Format(4, 3, bias=10**30), ValueError, "bias must be from"),
        (lambda: sf.Format(1, 0), ValueError, "no positive value"),
        (lambda: sf.Format(4, 3, True, specials="fn"), ValueError, "contradicts"),
        (lambda: sf.Format(4, 3, True, signed=False), ValueError, "must be signed"),
        (lambda: sf.Format(4, 3, specials="scale"), ValueError, "mantissa=0"),
        (lambda: sf.Format(4, 3, specials="finit"), ValueError, "did you mean 'finite'"),
        (lambda: type("Mine", (sf.Format,), {}), TypeError, "cannot be subclassed"),
        (lambda: sf.get_format("E4M3"), ValueError, "448.*240"),
        (lambda: sf.get_format("bflaot16"), ValueError, "did you mean 'bfloat16'"),
        (lambda: sf.get_format("binary8p8se"), ValueError, "precision from 1 to 7"),
        (lambda: sf.get_format(np.int8), TypeError, "int8 is not a floating-point format"),
        (lambda: sf.get_format(16), TypeError, "expected a Format"),
    ],
)
def test_refusals(make, error, message):
    with pytest.raises(error, match=message):
        make()
