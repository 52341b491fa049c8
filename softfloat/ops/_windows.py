"""The geometry of pooling, as tables of flat indices (spec O11)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat._arrays.inputs import Array
from softfloat._core.errors import brief, whole_number

MAX_EXTENT = 1 << 24  # of a kernel, stride, padding or dilation
MAX_TAPS = 1 << 31  # of all windows together
OUTSIDE = -1


class Axis(NamedTuple):
    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return 1 + (self.kernel - 1) * self.dilation

    @property
    def outputs(self) -> int:
        return (self.before + self.size + self.after - self.span) // self.stride + 1

    def sources(self) -> Array:
        """For each output and tap, the input that it reads."""
        at = np.arange(self.outputs)[:, None] * self.stride - self.before + np.arange(self.kernel) * self.dilation
        return np.where((at >= 0) & (at < self.size), at, OUTSIDE)


class Windows:
    """The windows over a channel-first tensor of ``shape``, which is the argument ``name`` or its shape."""

    def __init__(
        self, name: str, shape: tuple[int, ...], kernel: Any, stride: Any, padding: Any, dilation: Any
    ) -> None:
        if not 3 <= len(shape) <= 5:
            raise ValueError(f"{name} must have a batch axis, a channel axis and 1 to 3 spatial axes, not {shape}")
        rank = len(shape) - 2
        kernel = _extents("kernel", kernel, rank)
        stride = kernel if stride is None else _extents("stride", stride, rank)
        columns = (shape[2:], kernel, stride, _extents("dilation", dilation, rank), *_paddings(padding, rank))
        self.axes = [Axis(*fields) for fields in zip(*columns, strict=True)]
        for index, axis in enumerate(self.axes):
            if axis.outputs < 1:
                raise ValueError(
                    f"kernel spans {axis.span} elements of spatial axis {index}, dilation included, "
                    f"but {name} has only {axis.before + axis.size + axis.after} there, padding included"
                )
        self.input_shape, self.output_shape = shape, (*shape[:2], *(axis.outputs for axis in self.axes))
        self.taps = math.prod(kernel)
        if (total := max(math.prod(shape[:2]), 1) * math.prod(self.output_shape[2:]) * self.taps) > MAX_TAPS:
            raise ValueError(f"kernel, stride and padding give {total} taps in all; the limit is {MAX_TAPS}")
        self.sources = self._sources()
        """For each output position and tap, the flat input position, or OUTSIDE."""
        self.inside = self.sources != OUTSIDE

    def _sources(self) -> Array:
        rank = len(self.axes)
        flat, outside = np.zeros((), np.intp), np.zeros((), bool)
        for index, axis in enumerate(self.axes):
            others = [other for other in range(2 * rank) if other % rank != index]
            at = np.expand_dims(axis.sources(), others)
            flat, outside = flat * axis.size + at, outside | (at == OUTSIDE)
        return np.where(outside, OUTSIDE, flat).reshape(*self.output_shape[2:], self.taps)

    def readers(self) -> tuple[Array, Array]:
        """For each input position, the flat outputs that read it, in ascending order, and their taps.

        Rows are filled up with OUTSIDE.
        """
        outputs, taps = np.nonzero(self.inside.reshape(-1, self.taps))
        positions = self.sources.reshape(-1, self.taps)[outputs, taps]
        order = np.argsort(positions, kind="stable")
        positions = positions[order]
        slots = np.arange(len(positions)) - np.searchsorted(positions, positions)
        width = int(slots.max(initial=0)) + 1
        table = np.full((2, math.prod(self.input_shape[2:]), width), OUTSIDE)
        table[:, positions, slots] = outputs[order], taps[order]
        table = table.reshape(2, *self.input_shape[2:], width)
        return table[0], table[1]


def gather(x: Array, index: Array) -> Array:
    """For each batch and channel, the elements at flat spatial indices. OUTSIDE gives an arbitrary element."""
    planes = x.reshape(*x.shape[:2], math.prod(x.shape[2:]))
    return planes.take(index, axis=2) if planes.shape[2] else np.zeros((*x.shape[:2], *index.shape), x.dtype)


def read_shape(name: str, given: Any) -> tuple[int, ...]:
    if not _is_sequence(given):
        raise TypeError(f"{name} must be a tuple of integers, not {brief(given)}")
    shape = tuple(whole_number(name, size, 0, MAX_TAPS) for size in given)
    if math.prod(max(size, 1) for size in shape) > MAX_TAPS:
        raise ValueError(f"{name} {brief(shape)} has more than {MAX_TAPS} elements")
    return shape


def _is_sequence(given: Any) -> bool:
    return isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0


def _each_axis(name: str, given: Any, rank: int) -> Sequence[Any]:
    if not _is_sequence(given):
        return [given] * rank
    if len(given) != rank:
        raise ValueError(
            f"{name} must be one integer, or have an entry for each of the {rank} spatial axes, not {len(given)}"
        )
    return list(given)


def _extents(name: str, given: Any, rank: int) -> list[int]:
    return [whole_number(name, extent, 1, MAX_EXTENT) for extent in _each_axis(name, given, rank)]


def _paddings(given: Any, rank: int) -> list[list[int]]:
    """The paddings before and the paddings after."""
    if rank == 1 and _is_sequence(given) and len(given) == 2:
        given = [given]
    pairs = [entry if _is_sequence(entry) else (entry, entry) for entry in _each_axis("padding", given, rank)]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"padding must have an integer or a pair (before, after) for each axis, not {brief(given)}")
    return [[whole_number("padding", pair[side], 0, MAX_EXTENT) for pair in pairs] for side in (0, 1)]
