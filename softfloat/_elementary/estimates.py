"""The float64 first pass: an estimate of each function, and what is known for certain near round numbers (E7).

Operands are within 2**±RANGE in magnitude, so nothing here meets a subnormal, and a host that flushes them gives
the same estimates. A result beyond 2**±TARGET_RANGE may be replaced by another that is beyond it too.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from softfloat._arrays.inputs import Array

RANGE = 900
TARGET_RANGE = 850
# An estimate is taken to be within 2**-ERROR_BITS of the true value, relatively: 4096 ulps or more, where math
# libraries are off by 1 to 5. gelu uses the most, up to 1225 times the error of dividing by sqrt(2).
ERROR_BITS = 40

_EXP_LIMIT, _GELU_LIMIT = 620.0, 35.0
UNKNOWN = 2


class Estimate(NamedTuple):
    """``value(x)`` is the estimate, or NaN outside the domain.

    ``side(x, near)`` is for a number that is too near the estimate to tell. It gives the sign of ``f(x) - near``
    where an identity or an inequality settles that, and else UNKNOWN.
    """

    value: Callable[[Array], Array]
    side: Callable[[Array, Array], Any]


def _known(*cases: tuple[Array, Any]) -> Array:
    """The sign that goes with the first condition that holds."""
    conditions, signs = zip(*cases, strict=True)
    return np.asarray(np.select(conditions, signs, UNKNOWN))


def _exp(x: Array) -> Array:
    return np.asarray(np.exp(x.clip(-_EXP_LIMIT, _EXP_LIMIT)))


def _each(function: Callable[[float], float], x: Array) -> Array:
    return np.fromiter(map(function, x.tolist()), np.float64, len(x))


def _softplus(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.log1p(_exp(-abs(x))))


def _gelu(x: Array) -> Array:
    x = np.maximum(x, -_GELU_LIMIT)
    return np.asarray(0.5 * x * _each(math.erfc, x * -math.sqrt(0.5)))


def _is_power_of_two(x: Array) -> Array:
    return np.asarray(abs(np.frexp(x)[0]) == 0.5)


def _within_operand_and_unit(x: Array, near: Array) -> Array:
    """For ``abs(f(x)) < min(abs(x), 1)``."""
    return _known(((near == x) | (abs(near) == 1), -np.sign(near)))


def _within_unit(x: Array, near: Array) -> Array:
    return _known((abs(near) == 1, -np.sign(near)))


def _gated(x: Array, near: Array) -> Array:
    return _known((near == 0.5 * x, 1), (near == x, -np.sign(x)))


ESTIMATES = {
    "exp": Estimate(_exp, lambda x, near: _known((near == 1, np.sign(x)))),
    "exp2": Estimate(
        lambda x: np.exp2(x.clip(0.5 - RANGE, RANGE - 0.5)),
        lambda x, near: _known((near == 1, np.sign(x)), ((x == np.floor(x)) & (abs(x) < RANGE), 0)),
    ),
    "expm1": Estimate(
        lambda x: np.expm1(x.clip(-_EXP_LIMIT, _EXP_LIMIT)), lambda x, near: _known(((near == x) | (near == -1), 1))
    ),
    "log": Estimate(np.log, lambda x, near: UNKNOWN),
    "log2": Estimate(np.log2, lambda x, near: _known((_is_power_of_two(x) & (near == np.frexp(x)[1] - 1), 0))),
    "log1p": Estimate(np.log1p, lambda x, near: _known((near == x, -1))),
    "sin": Estimate(np.sin, _within_operand_and_unit),
    "cos": Estimate(np.cos, _within_unit),
    "tan": Estimate(np.tan, lambda x, near: _known(((near == x) & (abs(x) < 1), np.sign(x)))),
    "tanh": Estimate(np.tanh, _within_operand_and_unit),
    "erf": Estimate(lambda x: _each(math.erf, x), _within_unit),
    "reciprocal": Estimate(lambda x: 1 / x, lambda x, near: _known((_is_power_of_two(x), 0))),
    "rsqrt": Estimate(
        lambda x: 1 / np.sqrt(x), lambda x, near: _known((_is_power_of_two(x) & _is_power_of_two(near), 0))
    ),
    "sigmoid": Estimate(
        lambda x: 1 / (1 + _exp(-x)), lambda x, near: _known((near == 0.5, np.sign(x)), (near == 1, -1))
    ),
    "softplus": Estimate(_softplus, lambda x, near: _known((near == x, 1))),
    "silu": Estimate(lambda x: np.maximum(x, -_EXP_LIMIT) / (1 + _exp(-x)), _gated),
    "gelu": Estimate(_gelu, _gated),
}


def host_rounds_to_nearest(quarter_ulp: float = 2.0**-54) -> bool:
    """Math libraries promise their accuracy in this mode only. (An argument keeps the sums from being folded.)"""
    return 1.5 + quarter_ulp == 1.5 == 1.5 - quarter_ulp
