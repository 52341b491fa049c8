"""What an expression may contain. The square of x is 1.17926025390625, and 1.1796875 in bfloat16."""

import numpy as np
import pytest

import softfloat as sf
from softfloat import ops

bf16, f32 = sf.bfloat16, sf.float32
X = bf16([1.0859375])


def results(expression, *operands):
    found = ops.legalize(expression, *operands)
    return [(x.format, x.tolist()) for x in (found.native, found.promoted, found.eliminated)]


def test_a_written_cast_is_eliminated():
    found = ops.legalize(lambda x, y: bf16(x + y) - x, bf16([1, 1]), bf16([2**-10, 1]))
    assert (found.promoted.tolist(), found.eliminated.tolist()) == ([0, 1], [2**-10, 1])
    assert found.differs.tolist() == [True, False]


@pytest.mark.parametrize(
    "square",
    [
        lambda x: x * x,
        lambda x: X * x,
        lambda x: x**2,
        lambda x: np.power(x, 2),
        lambda x: x @ x,
        lambda x: X @ x,
        lambda x: np.matmul(x, x),
        lambda x: divmod(x * x, 2)[1],
        lambda x: np.max(x * x, axis=0),
        lambda x: np.concatenate([x * x, x])[:1],
        lambda x: np.where(f32(x), x * x, x),
        lambda x: np.where(np.ones(1), x * x, x),
        lambda x: np.where(np.isclose(x, b=x), x * x, x),
        lambda x: (x * x)[np.where(x)],
        lambda x: x * x * (x != "text"),
    ],
)
def test_ways_to_write_a_square(square):
    assert results(lambda x: square(x) - x, X) == [(bf16, [0.09375])] * 2 + [(bf16, [0.09326171875])]


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_typed_constant_widens_all_three(library, dtype):
    module = pytest.importorskip(library)
    one, fmt = module.ones(1, dtype=getattr(module, dtype)), sf.get_format(dtype)
    assert results(lambda x: x * x * one, X) == [(fmt, [1.1796875])] * 2 + [(fmt, [1.17926025390625])]


def test_an_exponent_is_not_rounded():
    assert results(lambda x: x ** (2**24 + 1), bf16(-1)) == [(bf16, -1)] * 3
    assert results(lambda x: np.power(x, 2**24 + 1), bf16(-1)) == [(bf16, -1)] * 3


def test_a_cast_with_flags():
    assert results(lambda x: bf16(x * x, flags=True)[0] - x, X) == [(bf16, [0.09375])] * 3


@pytest.mark.parametrize(
    "expression",
    [lambda x: bf16(float(x)), lambda x: bf16(np.asarray(x)), lambda x: bf16([x, x]), lambda x: x.next_up()],
)
def test_what_cannot_be_followed_is_refused(expression):
    with pytest.raises((TypeError, AttributeError), match="legalize cannot follow"):
        ops.legalize(expression, X[0])


def test_a_constant_may_come_first_in_a_numpy_function():
    found = ops.legalize(lambda x: np.where(x < 0, sf.bfloat16(0), x), sf.bfloat16([-1, 2]))
    assert [np.asarray(each).tolist() for each in (found.native, found.promoted, found.eliminated)] == [[0, 2]] * 3
