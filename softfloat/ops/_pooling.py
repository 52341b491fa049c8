"""Max and average pooling, forward and backward (spec O11 to O14).

``x`` is (batch, channel, then 1 to 3 spatial axes). ``kernel``, ``stride`` and ``dilation`` are an integer or have
one for each spatial axis; the stride defaults to the kernel, and a dilation of 1 is dense. ``padding`` is an integer
or has, for each axis, an integer or a pair (before, after).
"""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from softfloat._arrays.dispatch import apply
from softfloat._arrays.inputs import Array
from softfloat._core.errors import switch
from softfloat._core.format import Format
from softfloat._core.named import FormatLike, Integer
from softfloat.ops._machine import Machine, Options, Summation, T, lowest, number, read_summation
from softfloat.ops._operands import Tensor, check_shape, read_data, read_numbers, read_tensor, read_type
from softfloat.ops._post_ops import read_post_ops, run_post_ops
from softfloat.ops._trace import Call
from softfloat.ops._windows import OUTSIDE, Windows, gather, read_shape


def max_pool(
    x: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    *,
    dilation: Any = 1,
    propagate_nan: bool = False,
    post_ops: Sequence[Any] = (),
    to: FormatLike = None,
    return_workspace: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The first largest element of each window of a (batch, channel, spatial...) tensor.

    As in oneDNN, the search starts from the lowest finite value and passes over NaN. ``propagate_nan`` selects
    PyTorch's rule. ``return_workspace`` adds to the result the index of the winning tap within each window.
    """
    source = read_data(x)
    windows = Windows("x", source.shape, kernel, stride, padding, dilation)
    chain, target = read_post_ops(post_ops, windows.output_shape), read_type("to", to, source.type)
    call, wanted = Call(options, source.type), switch("return_workspace", return_workspace)
    flush = call.setup.policy(call.setup.compute).flush_inputs
    best, workspace = _search(source, windows, switch("propagate_nan", propagate_nan), flush)

    def steps(m: Machine[T]) -> list[T]:
        y = m.note("max", best)
        m.note("workspace", workspace)
        y = run_post_ops(m, m.load("x", best), chain) if chain else y
        return [m.store("output", y, target)]

    return call.run(steps, *[workspace] * wanted)


def _search(x: Tensor, windows: Windows, propagate_nan: bool, flush: bool) -> tuple[Tensor, Tensor]:
    """O12. Nothing is rounded here, so every machine shares the outcome."""
    index_type = Integer(8, False) if windows.taps <= 255 else Integer(32, True)
    best = np.full(windows.output_shape, lowest(x.type).data)
    workspace = np.zeros(windows.output_shape, index_type.name)
    is_unset = np.ones(windows.output_shape[2:], bool)
    for tap in np.flatnonzero(windows.inside.reshape(-1, windows.taps).any(axis=0)):
        candidate, inside = gather(x.data, windows.sources[..., tap]), windows.inside[..., tap]
        if isinstance(x.type, Format):
            wins = apply("greater", (candidate, best), x.type, None, {"flush_inputs": flush})
            if propagate_nan:
                wins |= apply("unordered", (candidate, candidate), x.type, None, {})
        else:
            wins = candidate > best
        if propagate_nan:
            wins |= is_unset
            is_unset &= ~inside
        wins &= inside
        best, workspace = np.where(wins, candidate, best), np.where(wins, workspace.dtype.type(tap), workspace)
    return Tensor(best, x.type), Tensor(workspace, index_type)


def avg_pool(
    x: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    count_include_pad: bool = True,
    *,
    dilation: Any = 1,
    post_ops: Sequence[Any] = (),
    to: FormatLike = None,
    accumulate: Any = "sequential",
    **options: Unpack[Options],
) -> Any:
    """The sum of each window of a (batch, channel, spatial...) tensor, divided by its number of taps.

    Without ``count_include_pad``, only the taps inside ``x`` count.
    """
    source = read_data(x)
    windows = Windows("x", source.shape, kernel, stride, padding, dilation)
    chain, target = read_post_ops(post_ops, windows.output_shape), read_type("to", to, source.type)
    counts, how = _counts(windows, count_include_pad), read_summation(accumulate)

    def steps(m: Machine[T]) -> list[T]:
        total = _sum_of(m, m.load("x", source), windows.sources, windows.inside, how)
        average = m.step("average", "div", total, m.exact(counts))
        return [m.store("output", run_post_ops(m, average, chain), target)]

    return Call(options, source.type).run(steps)


def _counts(windows: Windows, count_include_pad: bool) -> Tensor:
    if switch("count_include_pad", count_include_pad):
        return number(windows.taps)
    counts = windows.inside.sum(axis=-1)
    if not counts.all():
        raise ValueError(
            "padding leaves a window with no tap inside the input, so count_include_pad=False divides by 0"
        )
    return number(counts)


def _sum_of(m: Machine[T], x: T, index: Array, counted: Array, how: Summation) -> T:
    return m.sum("sum", m.select(counted, x.map(lambda data: gather(data, index)), m.exact(number(0))), how)


def max_pool_backward(
    dy: Any,
    workspace: Any,
    input_shape: Sequence[int],
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    *,
    dilation: Any = 1,
    to: FormatLike = None,
    accumulate: Any = "sequential",
    **options: Unpack[Options],
) -> Any:
    """The gradient of ``max_pool``: each element of ``dy`` is added to the input that ``workspace`` names."""
    gradient, windows = _read_gradient(dy, input_shape, kernel, stride, padding, dilation)
    target, how = read_type("to", to, gradient.type, integers=False), read_summation(accumulate)
    winners = check_shape("workspace", read_numbers("workspace", workspace), gradient.shape, "of dy")
    if not isinstance(winners.type, Integer):
        raise TypeError(f"workspace must hold integers, not {winners.type or 'other objects'}")
    if ((winners.data < 0) | (winners.data >= windows.taps)).any():
        raise ValueError(f"workspace must hold indices within a window, from 0 to {windows.taps - 1}")
    outputs, taps = windows.readers()
    won = gather(winners.data, outputs) == taps

    def steps(m: Machine[T]) -> list[T]:
        return [m.store("dx", _sum_of(m, m.load("dy", gradient), outputs, won, how), target)]

    return Call(options, gradient.type).run(steps)


def avg_pool_backward(
    dy: Any,
    input_shape: Sequence[int],
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    count_include_pad: bool = True,
    *,
    dilation: Any = 1,
    to: FormatLike = None,
    accumulate: Any = "sequential",
    **options: Unpack[Options],
) -> Any:
    """The gradient of ``avg_pool``: each element of ``dy``, divided by its count, is added to its window."""
    gradient, windows = _read_gradient(dy, input_shape, kernel, stride, padding, dilation)
    target, how = read_type("to", to, gradient.type, integers=False), read_summation(accumulate)
    counts, (outputs, _) = _counts(windows, count_include_pad), windows.readers()

    def steps(m: Machine[T]) -> list[T]:
        shares = m.step("share", "div", m.load("dy", gradient), m.exact(counts))
        return [m.store("dx", _sum_of(m, shares, outputs, outputs != OUTSIDE, how), target)]

    return Call(options, gradient.type).run(steps)


def _read_gradient(dy: Any, input_shape: Any, *geometry: Any) -> tuple[Tensor, Windows]:
    gradient = read_tensor("dy", dy, integers=False)
    windows = Windows("input_shape", read_shape("input_shape", input_shape), *geometry)
    return check_shape("dy", gradient, windows.output_shape, "of the forward output"), windows
