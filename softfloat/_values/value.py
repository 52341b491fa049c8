"""The value object."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from softfloat._arrays import inputs
from softfloat._arrays.casts import decode, encode
from softfloat._arrays.dispatch import apply
from softfloat._core.format import Format
from softfloat._core.named import FormatLike, get_format
from softfloat._values import operators
from softfloat.exact._objects import checked_code
from softfloat.exact._printing import exact_decimal


def _binary(name: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    def method(self: Value, other: Any) -> Any:
        a, b = operators.Operand(self._codes, self._format, True), operators.read_operand(other)
        if b is None:
            return NotImplemented
        return wrap(*operators.arithmetic(name, *((b, a) if reflected else (a, b))))

    return method


def _comparison(name: str) -> Callable[[Value, Any], Any]:
    def method(self: Value, other: Any) -> Any:
        a, b = operators.Operand(self._codes, self._format, True), operators.read_operand(other, True)
        return NotImplemented if b is None else operators.compare(name, a, b)

    return method


class Value:
    """A number, or an array of numbers, in a format. Immutable. Call a format to make one: ``bfloat16("0.1")``."""

    __module__ = "softfloat"
    __slots__ = ("_codes", "_format")
    __array_ufunc__ = None

    _codes: Any  # an int, or a read-only array of the format's code_dtype with at least one axis
    _format: Format

    @staticmethod
    def from_codes(codes: Any, fmt: FormatLike) -> Value:
        """The value object with these bit patterns. An array is copied."""
        fmt = get_format(fmt)
        if inputs.is_scalar(codes):
            return wrap(checked_code(codes, fmt), fmt)
        return wrap(inputs.read_codes(codes, fmt).astype(fmt.code_dtype), fmt)

    def _softfloat_codes(self) -> tuple[Any, Format]:
        return self._codes, self._format

    @property
    def format(self) -> Format:
        return self._format

    @property
    def codes(self) -> Any:
        """The bit patterns: an int for a scalar, else a read-only array."""
        return self._codes

    code = codes

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self._codes, "shape", ())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return getattr(self._codes, "size", 1)

    def __len__(self) -> int:
        return len(self._codes)

    def __iter__(self) -> Iterator[Value]:
        return (wrap(row, self._format) for row in self._codes)

    def __getitem__(self, index: Any) -> Value:
        return wrap(np.asarray(self._codes, self._format.code_dtype)[index], self._format)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> inputs.Array:
        return np.asarray(decode(self._codes, self._format, dtype=dtype))

    def __float__(self) -> float:
        return float(decode(self._codes, self._format))

    def __repr__(self) -> str:
        return f"{self._format}({np.asarray(self).tolist() if self.ndim else exact_decimal(self._codes, self._format)})"

    def __neg__(self) -> Value:
        return wrap(apply("neg", (self._codes,), self._format, None, {}), self._format)

    def __abs__(self) -> Value:
        return wrap(apply("abs", (self._codes,), self._format, None, {}), self._format)

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __lt__, __le__ = _comparison("less"), _comparison("less_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")


def wrap(codes: Any, fmt: Format) -> Value:
    """The value object for valid codes in ``fmt.code_dtype``. It takes an array over, without a copy."""
    value = object.__new__(Value)
    if getattr(codes, "ndim", 0):
        codes.flags.writeable = False
    else:
        codes = int(codes)
    value._codes, value._format = codes, fmt
    return value


def _make(values: Any, fmt: Format, **options: Any) -> Any:
    result = encode(values, fmt, **options)
    return (wrap(result[0], fmt), result[1]) if type(result) is tuple else wrap(result, fmt)


Format._make_value = _make
