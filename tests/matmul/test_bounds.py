"""The bound holds for every accumulation that it claims, is near to attainable, and catches faults."""

from fractions import Fraction

import numpy as np
import pytest

import softfloat as sf
from softfloat.testing import assert_matmul_close, matmul_bound
from tests.support import data


def operands(fmt, depth, centre, seed=0):
    rng = np.random.default_rng([seed, depth])
    values = (
        rng.standard_normal(shape) * 2.0 ** (centre + rng.integers(-3, 3, shape)) for shape in ((4, depth), (depth, 6))
    )
    return [sf.encode(abs(x) if seed % 2 else x, fmt) for x in values]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fmt", "to", "backend", "claim"),
    [
        ("f16", "f16", {"accumulate": "sequential"}, {"nearest": True}),
        ("bf16", "bf16", {"accumulate": "pairwise"}, {"nearest": True}),
        ("f16", "f16", {"accumulate": "sequential", "rounding": "rup"}, {}),
        ("f16", "f16", {"accumulate": "sequential", "flush_inputs": True, "flush_outputs": True}, {"flush": True}),
        ("f16", "f16", {"accumulate": "hopper", "accumulator": "f32"}, {"accumulator": "f32"}),
        ("f16", "f32", {"accumulate": "volta"}, {}),
        ("f16", "f32", {"accumulate": sf.MatrixUnit(2, 23), "restart": 3}, {}),
        ("e4m3fn", "f32", {"accumulate": "ada"}, {"precision": 14}),
        ("f16", "f32", {"accumulate": "cdna2"}, {"flush": True, "nearest": True}),
    ],
)
def test_the_error_is_within_the_bound(fmt, to, backend, claim):
    for seed, (depth, centre) in enumerate([(1, 0), (1, -8), (2, -16), (5, 0), (33, -8), (33, 0), (200, -14)]):
        a, b = operands(fmt, depth, centre, seed)
        got = sf.matmul(a, b, fmt, to, **backend)
        truth = sf.decode(a, fmt, dtype=Fraction) @ sf.decode(b, fmt, dtype=Fraction)
        assert (abs(sf.decode(got, to, dtype=Fraction) - truth) <= matmul_bound(a, b, fmt, to, **claim)).all()
        assert_matmul_close(got, a, b, fmt, to, **claim)


def test_the_bound_is_nearly_reached():
    """Each addition is a tie that rounds back to 1."""
    a, b = sf.encode([1] + [2**-24] * 99, "f32"), sf.encode([1] * 100, "f32")
    assert sf.dot(a, b, "f32", accumulate="sequential") == sf.encode(1, "f32")
    assert 99 * 2**-24 < matmul_bound(a, b, "f32", nearest=True) < 102 * 2**-24


def test_a_subnormal_factor_counts_with_the_exponent_that_a_unit_sees():
    a, b = sf.encode([2**-24, 2**-14], "f16"), sf.encode([2**15, 2**-9 - 2**-20], "f16")
    got = sf.dot(a, b, "f16", "f32", accumulate="volta")
    assert sf.decode(got, "f32") == 2**-9
    assert_matmul_close(got, a, b, "f16", "f32")
    with pytest.raises(AssertionError):
        assert_matmul_close(got, a, b, "f16", "f32", nearest=True)


def test_a_dropped_product_is_caught():
    a, b = operands("f16", 64, 0)
    got = sf.matmul(a, b, "f16", "f32")
    got[2, 3] = sf.dot(a[2, 1:], b[1:, 3], "f16", "f32")
    with pytest.raises(AssertionError, match=r"1 of 24 results(.|\n)*at index \(2, 3\)"):
        assert_matmul_close(got.view(np.float32), a, b, "f16", "f32")
    assert_matmul_close(sf.float16(3), sf.encode([1, 2], "f16"), sf.encode([1, 1], "f16"), "f16")


@pytest.mark.parametrize(
    ("terms", "accumulator", "allowed"),
    [
        ([1, 2], "f16", [3]),
        ([np.inf, 2], "f16", [np.inf]),
        ([np.inf, -np.inf], "f16", [np.nan]),
        ([6e4, 6e4], "f32", [np.inf]),
        ([6e4, 6e4, -6e4, -6e4], "f32", []),
        ([6e4, 6e4, -6e4, -6e4], "f16", [3, np.inf, -np.inf, np.nan]),
    ],
)
def test_specials_pass_only_where_they_can_arise(terms, accumulator, allowed):
    arguments = sf.encode(terms, "f16"), sf.encode([1] * len(terms), "f16"), "f16"
    for got in np.float16([3, np.inf, -np.inf, np.nan]):
        if str(got) in map(str, np.float16(allowed)):
            assert_matmul_close(got, *arguments, accumulator=accumulator)
        else:
            with pytest.raises(AssertionError):
                assert_matmul_close(got, *arguments, accumulator=accumulator)


@pytest.mark.slow
def test_every_captured_hopper_result_passes():
    archive = np.load(data("hopper/tensor.npz"))
    for key in (key[:-2] for key in archive if key.endswith("/d") and not key.endswith("k128/d")):
        (a, b, c, d), (_, fmt, to, _) = (archive[f"{key}/{part}"] for part in "abcd"), key.split(".")
        a, b = (x >> 13 if fmt == "tf32" else x for x in (a, b))
        assert_matmul_close(d, a, b, fmt + "fn" * (fmt == "e4m3"), to, c, precision=14 if fmt[0] == "e" else None)


def test_bad_input():
    a, b = operands("f16", 3, 0)
    with pytest.raises(ValueError, match="got has the shape"):
        assert_matmul_close([0], a, b, "f16")
    with pytest.raises(TypeError, match="holds values of float64"):
        assert_matmul_close(np.zeros((4, 6)), a, b, "f16")
    with pytest.raises(ValueError, match="hides an overflow"):
        matmul_bound(a, b, "f16", "e2m1")
    with pytest.raises(ValueError, match="does not hold float128"):
        matmul_bound(a, b, "f16", "f128")
