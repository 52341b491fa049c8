"""The executable spec: every operation on Python integers, for formats of any width, without Numba.

Each function here is the scalar form of the function of the same name in ``softfloat``, with the same arguments
except ``out`` and ``threads``. It shares no arithmetic with the kernels, which are tested against it.
"""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from softfloat._core.named import get_format as _get_format
from softfloat._core.request import resolve as _resolve
from softfloat.exact import _calls, _objects
from softfloat.exact._products import dot, matmul, sum

__all__ = [
    "abs", "add", "classify", "convert", "copysign", "decode", "div", "dot", "encode", "equal", "fma", "greater",
    "greater_equal", "less", "less_equal", "logb", "matmul", "max_num", "maximum", "maximum_number", "min_num",
    "minimum", "minimum_number", "mul", "neg", "next_down", "next_up", "not_equal", "quantize", "remainder",
    "round_to_integral", "scalb", "sqrt", "sub", "sum", "to_int", "total_order", "ulp", "ulp_distance", "unordered",
]  # fmt: skip


def encode(value: _Any, fmt: _Any, *, flags: bool = False, random_bits: int | None = None, **options: _Any) -> _Any:
    """Round one value to a code of ``fmt``."""
    return _calls.encode_value(value, fmt, options, flags, random_bits)


def decode(code: int, fmt: _Any, *, dtype: _Any = None) -> _Any:
    """The value of a code, exactly, as a float or as ``dtype``: Fraction, Decimal, mpf or a NumPy type."""
    fmt = _get_format(fmt)
    return _objects.to_object(_objects.checked_code(code, fmt), fmt, _objects.value_type(dtype))


def quantize(value: _Any, fmt: _Any, *, dtype: _Any = None, flags: bool = False, **options: _Any) -> _Any:
    """Round one value to a value of ``fmt``."""
    result = encode(value, fmt, flags=flags, **options)
    return (decode(result[0], fmt, dtype=dtype), result[1]) if flags else decode(result, fmt, dtype=dtype)


def _run(operation: str, operands: tuple[int, ...], fmt: _Any, to: _Any, options: dict[str, _Any]) -> _Any:
    flags, random_bits = options.pop("flags", False), options.pop("random_bits", None)
    return _calls.call(_resolve(operation, fmt, to, options), operands, flags, random_bits)


def convert(code: int, src: _Any, dst: _Any, **options: _Any) -> _Any:
    """Round a code of ``src`` to a code of ``dst``."""
    return _run("convert", (code,), (src,), dst, options)


def to_int(a: int, fmt: _Any, dtype: _Any, **options: _Any) -> _Any:
    """Round ``a`` to an integer in the range of ``dtype``."""
    return _run("to_int", (a,), fmt, dtype, options)


def scalb(a: int, n: int, fmt: _Any, *, to: _Any = None, **options: _Any) -> _Any:
    """``a * 2**n``, rounded once."""
    return _run("scalb", (a, n), fmt, to, options)


def fma(a: int, b: int, c: int, fmt: _Any, *, to: _Any = None, **options: _Any) -> _Any:
    """``a * b + c``, rounded once."""
    return _run("fma", (a, b, c), fmt, to, options)


def _define(operation: str, arity: int) -> _Callable[..., _Any]:
    def unary(a: int, fmt: _Any, *, to: _Any = None, **options: _Any) -> _Any:
        return _run(operation, (a,), fmt, to, options)

    def binary(a: int, b: int, fmt: _Any, *, to: _Any = None, **options: _Any) -> _Any:
        return _run(operation, (a, b), fmt, to, options)

    function: _Callable[..., _Any] = unary if arity == 1 else binary
    function.__name__ = function.__qualname__ = operation
    function.__doc__ = f"The scalar form of ``softfloat.{operation}``."
    return function


abs = _define("abs", 1)
classify = _define("classify", 1)
logb = _define("logb", 1)
neg = _define("neg", 1)
next_down = _define("next_down", 1)
next_up = _define("next_up", 1)
round_to_integral = _define("round_to_integral", 1)
sqrt = _define("sqrt", 1)
ulp = _define("ulp", 1)
add = _define("add", 2)
copysign = _define("copysign", 2)
div = _define("div", 2)
equal = _define("equal", 2)
greater = _define("greater", 2)
greater_equal = _define("greater_equal", 2)
less = _define("less", 2)
less_equal = _define("less_equal", 2)
max_num = _define("max_num", 2)
maximum = _define("maximum", 2)
maximum_number = _define("maximum_number", 2)
min_num = _define("min_num", 2)
minimum = _define("minimum", 2)
minimum_number = _define("minimum_number", 2)
mul = _define("mul", 2)
not_equal = _define("not_equal", 2)
remainder = _define("remainder", 2)
sub = _define("sub", 2)
total_order = _define("total_order", 2)
ulp_distance = _define("ulp_distance", 2)
unordered = _define("unordered", 2)
