"""Random operands for the operators, and the comparisons that their tests share."""

import numpy as np

import softfloat as sf
from tests.ops.onednn import bits, type_of

INT8, UINT8, INT32 = map(np.dtype, ("int8", "uint8", "int32"))


def tensor(rng, kind, shape, spread=1.0, offset=0.0):
    if isinstance(kind, sf.Format):
        return kind(rng.normal(offset, spread, shape))
    limits = np.iinfo(kind)
    return rng.integers(max(limits.min, -(2**20)), min(limits.max, 2**20), shape, kind, endpoint=True)


def pooling(rng, dense=False, symmetric=False):
    """An input shape and the keywords of a geometry in which every window has a tap inside the input."""
    rank = int(rng.integers(1, 4))
    geometry = {"kernel": [], "stride": [], "dilation": [], "padding": []}
    shape = [int(rng.integers(1, 3)), int(rng.integers(1, 4))]
    for _ in range(rank):
        kernel, stride, dilation = (int(rng.integers(1, top)) for top in (4, 4, 2 if dense else 3))
        span = 1 + (kernel - 1) * dilation
        before, after = (int(rng.integers(0, kernel // 2 + 1 if symmetric else span)) for _ in range(2))
        shape.append(span + int(rng.integers(1, 5)))
        for name, entry in zip(
            geometry, (kernel, stride, dilation, (before, before if symmetric else after)), strict=True
        ):
            geometry[name].append(entry)
    return tuple(shape), geometry


def assert_same_bits(got, expected, context=None):
    assert type_of(got) == type_of(expected), context
    np.testing.assert_array_equal(bits(got), bits(expected), err_msg=str(context), strict=True)


def assert_within_bound(trace, got, stage=None, **options):
    """The bound must also be finite, or it would prove nothing."""
    error, bound = trace.error_ulps(got, stage=stage), trace.bound_ulps(stage=stage, **options)
    assert np.isfinite(bound).all()
    assert (error <= bound).all(), f"an error of {(error / bound).max()} times the bound"
