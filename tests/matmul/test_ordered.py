"""Sequential and pairwise sums against the host's float32 and float16 arithmetic."""

import numpy as np
import pytest

import softfloat as sf


def normal(shape, dtype, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize(("dtype", "to"), [("f2", "f4"), ("f2", "f2"), ("f4", "f4")])
def test_sequential_equals_a_numpy_loop(dtype, to):
    a, b, c = normal((2, 70, 37), dtype), normal((37, 150), dtype), normal((150,), to)
    expected = c
    for k in range(37):
        expected = expected + a[..., k, None].astype(to) * b[k].astype(to)
    got = sf.matmul(sf.as_codes(a), sf.as_codes(b), a.dtype, c.dtype, sf.as_codes(c), "sequential")
    assert np.array_equal(got, sf.as_codes(expected))


def test_fma_keeps_the_low_bits_of_a_product():
    x = sf.encode([1 + 2**-12], "f32")
    options = {"c": sf.encode(-1 - 2**-11, "f32"), "accumulate": "sequential"}
    assert sf.decode(sf.dot(x, x, "f32", "f32", **options), "f32") == 0
    assert sf.decode(sf.dot(x, x, "f32", "f32", fma=True, **options), "f32") == 2**-24


@pytest.mark.parametrize("shape", [(5, 100), (600, 500), (1, 300_000)])
def test_row_sums_go_in_index_order(shape):
    x = normal(shape, "f4")
    got = sf.sum(sf.as_codes(x), "f32", accumulate="sequential", axis=-1)
    assert np.array_equal(got, sf.as_codes(np.cumsum(x, -1)[:, -1]))


@pytest.mark.parametrize("depth", [1, 2, 3, 7, 8, 13, 64, 1000, 70_001])
def test_pairwise_adds_neighbours_and_then_c(depth):
    x, c = normal((3, depth), "f4"), normal((3,), "f4")
    level = x
    while (width := level.shape[1]) > 1:
        level = np.hstack([level[:, : width - 1 : 2] + level[:, 1::2], level[:, width - width % 2 :]])
    got = sf.sum(sf.as_codes(x), "f32", "f32", sf.as_codes(c), "pairwise", axis=1)
    assert np.array_equal(got, sf.as_codes(c + level[:, 0]))
