"""Layer and RMS normalization over the last axis, forward and backward (spec O15 to O17)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from softfloat._arrays.casts import encode
from softfloat._arrays.dispatch import apply
from softfloat._core.errors import brief, switch
from softfloat._core.format import Format
from softfloat._core.named import FormatLike, float64
from softfloat.ops._machine import Machine, Options, Summation, T, column, number, read_summation
from softfloat.ops._operands import (
    Tensor,
    check_shape,
    read_data,
    read_numbers,
    read_scalar,
    read_tensor,
    read_type,
    refuse_codes,
)
from softfloat.ops._post_ops import read_post_ops, run_post_ops
from softfloat.ops._trace import Call


def layer_norm(
    x: Any,
    scale: Any = None,
    shift: Any = None,
    eps: Any = 1e-5,
    *,
    mean: Any = None,
    variance: Any = None,
    statistics: FormatLike = None,
    src_scale: Any = None,
    dst_scale: Any = None,
    post_ops: Sequence[Any] = (),
    to: FormatLike = None,
    accumulate: Any = "sequential",
    return_statistics: bool = False,
    **options: Unpack[Options],
) -> Any:
    """``scale / sqrt(variance + eps) * (x - mean) + shift`` along the last axis.

    ``mean`` and ``variance`` are computed unless both are given; ``statistics`` is their format, and
    ``return_statistics`` adds them to the result. The rest is multiplied by ``src_scale``, goes through
    ``post_ops``, is divided by ``dst_scale`` and is stored as ``to``.
    """
    rows = _read_rows(read_data(x, 1), scale, eps, mean, variance, True, accumulate)
    return _forward(rows, shift, statistics, src_scale, dst_scale, post_ops, to, return_statistics, options)


def rms_norm(
    x: Any,
    scale: Any = None,
    shift: Any = None,
    eps: Any = 1e-5,
    *,
    variance: Any = None,
    statistics: FormatLike = None,
    src_scale: Any = None,
    dst_scale: Any = None,
    post_ops: Sequence[Any] = (),
    to: FormatLike = None,
    accumulate: Any = "sequential",
    return_statistics: bool = False,
    **options: Unpack[Options],
) -> Any:
    """``layer_norm`` without a mean. The only statistic is ``variance``, the mean of the squares.

    The third argument is ``shift``, so pass ``eps`` by name.
    """
    if isinstance(shift, float):  # in most libraries' rms_norm, this place holds eps
        raise TypeError(f"shift is the number {shift}: write eps={shift} if it is epsilon, or else make it an array")
    rows = _read_rows(read_data(x, 1), scale, eps, None, variance, False, accumulate)
    return _forward(rows, shift, statistics, src_scale, dst_scale, post_ops, to, return_statistics, options)


def layer_norm_backward(
    dy: Any,
    x: Any,
    scale: Any = None,
    eps: Any = 1e-5,
    *,
    mean: Any = None,
    variance: Any = None,
    statistics: FormatLike = None,
    constant_statistics: bool = False,
    to: FormatLike = None,
    accumulate: Any = "sequential",
    **options: Unpack[Options],
) -> Any:
    """The gradients ``(dx, dscale, dshift)`` of ``layer_norm``.

    ``mean`` and ``variance`` are those of the forward pass, and are computed again if left out.
    ``constant_statistics`` says that the forward pass was given them, so that they do not depend on ``x``.
    """
    rows = _read_rows(read_tensor("x", x, integers=False, min_rank=1), scale, eps, mean, variance, True, accumulate)
    return _backward(rows, dy, statistics, constant_statistics, to, options)


def rms_norm_backward(
    dy: Any,
    x: Any,
    scale: Any = None,
    eps: Any = 1e-5,
    *,
    variance: Any = None,
    statistics: FormatLike = None,
    constant_statistics: bool = False,
    to: FormatLike = None,
    accumulate: Any = "sequential",
    **options: Unpack[Options],
) -> Any:
    """The true gradients ``(dx, dscale, dshift)`` of ``rms_norm``. The keywords are ``layer_norm_backward``'s."""
    rows = _read_rows(read_tensor("x", x, integers=False, min_rank=1), scale, eps, None, variance, False, accumulate)
    return _backward(rows, dy, statistics, constant_statistics, to, options)


class Rows(NamedTuple):
    """The validated arguments that both passes have."""

    x: Tensor
    scale: Tensor
    eps: Tensor
    mean: Tensor | None
    variance: Tensor | None
    has_mean: bool
    accumulate: Summation

    @property
    def length(self) -> Tensor:
        """The divisor of the means. Rows without elements have statistics of zero."""
        return number(max(self.x.shape[-1], 1))


def _read_rows(x: Tensor, scale: Any, eps: Any, mean: Any, variance: Any, has_mean: bool, accumulate: Any) -> Rows:
    if has_mean and (mean is None) != (variance is None):
        raise ValueError(
            f"give both mean and variance, or neither: {'mean' if mean is None else 'variance'} is missing"
        )
    given = [
        None if value is None else check_shape(name, _read_real(name, value), x.shape[:-1], "of x less its last axis")
        for name, value in (("mean", mean), ("variance", variance))
    ]
    return Rows(
        x, _parameter("scale", scale, 1, x), _read_eps(eps), given[0], given[1], has_mean, read_summation(accumulate)
    )


def _read_eps(eps: Any) -> Tensor:
    tensor = read_scalar("eps", eps)
    try:
        code = encode(tensor.public() if tensor.type else tensor.data, float64, rounding="to_odd")
    except (TypeError, ValueError) as error:
        raise type(error)(f"eps: {error}") from None
    if not apply("less_equal", (0, code), float64, None, {}) or code == float64.limits().infinity:
        raise ValueError(f"eps must be finite and not negative, not {brief(eps)}")
    return tensor


def _read_real(name: str, given: Any) -> Tensor:
    tensor = read_numbers(name, given)
    return refuse_codes(name, tensor, 8) if hasattr(given, "dtype") else tensor


def _parameter(name: str, given: Any, default: int, x: Tensor) -> Tensor:
    if given is None:
        return number(default)
    tensor = _read_real(name, given)
    return check_shape(name, tensor, x.shape[-1:], "of the last axis of x") if tensor.shape else tensor


def _begin(rows: Rows, statistics: FormatLike, options: Options) -> Call:
    call = Call(options, rows.x.type)
    fmt = read_type("statistics", statistics, call.setup.compute, integers=False)
    call.setup.defaults.update(mean=fmt, variance=fmt)
    return call


def _statistics(m: Machine[T], rows: Rows) -> tuple[T, T, list[T]]:
    """O15: ``x - mean``, ``sqrt(variance + eps)``, and the statistics."""
    x, length, found = m.load("x", rows.x), m.exact(rows.length), []
    if rows.has_mean:
        if rows.mean is None:
            found.append(m.step("mean", "div", m.sum("sum", x, rows.accumulate), length))
        else:
            found.append(m.step("mean", "convert", m.load("mean", rows.mean)))
        x = m.step("centered", "sub", x, found[0].map(column))
    if rows.variance is None:
        total = m.sum("sum_squares", m.step("squares", "square", x), rows.accumulate)
        found.append(m.step("variance", "div", total, length))
    else:
        found.append(m.step("variance", "convert", m.load("variance", rows.variance)))
    return x, m.step("std", "sqrt", m.step("variance_eps", "add", found[-1], m.load("eps", rows.eps))), found


def _forward(
    rows: Rows,
    shift: Any,
    statistics: FormatLike,
    src_scale: Any,
    dst_scale: Any,
    post_ops: Sequence[Any],
    to: FormatLike,
    return_statistics: bool,
    options: Options,
) -> Any:
    offset, chain = _parameter("shift", shift, 0, rows.x), read_post_ops(post_ops, rows.x.shape)
    target, wanted = read_type("to", to, rows.x.type), switch("return_statistics", return_statistics)
    multiplier = None if src_scale is None else read_scalar("src_scale", src_scale)
    divisor = None if dst_scale is None else read_scalar("dst_scale", dst_scale)

    def steps(m: Machine[T]) -> list[T]:
        centered, std, found = _statistics(m, rows)
        scale = m.load("scale", rows.scale).map(lambda data: np.broadcast_to(data, rows.x.shape[-1:]))
        y = m.step("normalized", "mul", m.step("gain", "div", scale, std.map(column)), centered)
        y = m.step("shifted", "add", y, m.load("shift", offset))
        if multiplier is not None:
            y = m.step("src_scaled", "mul", y, m.load("src_scale", multiplier))
        y = run_post_ops(m, y, chain)
        if divisor is not None:
            y = m.step("dst_scaled", "div", y, m.load("dst_scale", divisor))
        return [m.store("output", y, target), *found * wanted]

    return _begin(rows, statistics, options).run(steps)


def _backward(rows: Rows, dy: Any, statistics: FormatLike, constant: bool, to: FormatLike, options: Options) -> Any:
    shape, accumulate = rows.x.shape, rows.accumulate
    gradient = check_shape("dy", read_tensor("dy", dy, integers=False), shape, "of x")
    target, constant = read_type("to", to, rows.x.type, integers=False), switch("constant_statistics", constant)
    if constant and rows.variance is None:
        raise ValueError("constant_statistics=True needs the statistics, but variance is missing")
    call = _begin(rows, statistics, options)
    if rows.scale.shape and isinstance(rows.scale.type, Format) and call.setup.compute._holds(rows.scale.type):
        call.setup.defaults.update(dscale=rows.scale.type, dshift=rows.scale.type)

    def sum_of_rows(m: Machine[T], stage: str, x: T) -> T:
        columns = x.map(lambda data: data.reshape(math.prod(shape[:-1]), shape[-1]).T)
        return m.step(stage, "convert", m.sum(f"{stage}_sum", columns, accumulate))

    def steps(m: Machine[T]) -> list[T]:
        centered, std, _ = _statistics(m, rows)
        dy, length = m.load("dy", gradient), m.exact(rows.length)
        rstd = m.step("rstd", "div", m.exact(number(1)), std)
        terms = m.step("dscale_terms", "mul", m.step("dy_centered", "mul", centered, dy), rstd.map(column))
        parameters = sum_of_rows(m, "dscale", terms), sum_of_rows(m, "dshift", dy)
        dx = weighted = m.step("weighted", "mul", dy, m.load("scale", rows.scale))
        if not constant:
            if rows.has_mean:
                term = m.step("mean_term", "div", m.sum("weighted_sum", weighted, accumulate), length)
                dx = m.step("less_mean", "sub", dx, term.map(column))
            dot = m.sum("dot", m.step("dot_terms", "mul", weighted, centered), accumulate)
            term = m.step("projection", "mul", centered, m.step("dot_rstd", "mul", dot, rstd).map(column))
            term = m.step("variance_term", "div", m.step("projection_rstd", "mul", term, rstd.map(column)), length)
            dx = m.step("less_variance", "sub", dx, term)
        return [m.store("dx", m.step("gradient", "mul", dx, rstd.map(column)), target), *parameters]

    return call.run(steps)
