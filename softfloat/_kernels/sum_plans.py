"""The kernels for sums of products as the array layer sees them: a plan for each accumulation, which runs on tiles."""

import functools
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from softfloat._core.accumulation import Accumulation
from softfloat._kernels import ordered_sums
from softfloat._kernels.compiler import compiled
from softfloat._kernels.loops import serialize
from softfloat._kernels.lowering import code_width, fits_kernels, lower
from softfloat._kernels.tiles import Layout

Array: TypeAlias = NDArray[Any]

# Bounds on one call of a kernel, so that its operands stay in the cache and Python sees Ctrl-C.
_OPERANDS_PER_CALL = 1 << 16
_PRODUCTS_PER_CALL = 1 << 22


def as_bytes(*arrays: Array) -> tuple[Array, ...]:
    return tuple(array.reshape(-1).view(np.uint8) for array in arrays)


class SumPlan:
    """Lays a tile out for a kernel (see tiles.py), and feeds it piece by piece."""

    layout: Layout
    dtype: np.dtype[Any]  # of the codes that the kernel reads and writes
    block = 1  # every piece but the last has a multiple of this many products

    def run(self, left: Array, right: Array, c: Array, random: Array | None) -> tuple[Array, Array]:
        """The sums and flags for validated codes of the shapes (G, M, K), (G, K, N) and (G, M, N). K is not 0."""
        sums = self._padded(c, self.dtype)
        flags = np.zeros(sums.shape, np.uint8)
        self._accumulate(left, right, sums, flags, None if random is None else self._padded(random, self.dtype))
        return sums[..., : c.shape[2]], flags[..., : c.shape[2]]

    def _accumulate(self, left: Array, right: Array, sums: Array, flags: Array, random: Array | None) -> None:
        raise NotImplementedError

    def _padded(self, array: Array, dtype: Any) -> Array:
        """A copy with whole vectors in each row."""
        columns = array.shape[2]
        padded = np.zeros((*array.shape[:2], columns + -columns % self.layout.lanes), dtype)
        padded[..., :columns] = array
        return padded

    def _pieces(self, left: Array, right: Array, dtype: Any) -> Iterator[tuple[Array, Array, tuple[int, ...]]]:
        """The operands of each piece, and its integers."""
        (batches, rows, depth), lanes = left.shape, self.layout.lanes
        panels = -(-right.shape[2] // lanes)
        step = min(_OPERANDS_PER_CALL // (rows + panels * lanes), _PRODUCTS_PER_CALL // (rows * panels * lanes))
        step = max(step // batches // self.block, 1) * self.block
        for start in range(0, depth, step):
            stop = min(start + step, depth)
            columns = self._padded(right[:, start:stop], dtype).reshape(batches, stop - start, panels, lanes)
            yield (
                np.ascontiguousarray(left[:, :, start:stop], dtype),
                np.ascontiguousarray(columns.swapaxes(1, 2)),
                (batches, rows, panels, stop - start, start, stop == depth),
            )


def lanes_for(bits: int, scalar: bool) -> int:
    return 1 if scalar or bits > 64 else 512 // bits


class OrderedPlan(SumPlan):
    def __init__(self, how: Accumulation, flags: bool, scalar: bool, transposed: bool) -> None:
        style = how.unit.style if how.unit else how.method
        steps = [how.fma] if style == "fma" else [how.mul, how.add]
        variants, settings = zip(*(lower(step, flags) for step in steps), strict=True)
        bits = 32 if max(map(code_width, (*how.formats, how.accumulator))) <= 32 else 64
        self.layout = Layout(lanes_for(max(variant.bits for variant in variants), scalar), transposed)
        self.dtype = np.dtype(f"u{bits // 8}")
        self._order = ordered_sums.Order(self.layout, bits, variants, style in ("pairwise", "tree"))
        self._tree = how.unit.block_size if how.unit else 1 << 62
        self._settings = [serialize(each, variant.bits) for variant, each in zip(variants, settings, strict=True)]
        self._kernel = compiled(ordered_sums.ordered_sum, self._order, 5 + len(variants), 8)

    def _accumulate(self, left: Array, right: Array, sums: Array, flags: Array, random: Array | None) -> None:
        height = left.shape[2].bit_length() + 2 if self._order.pairwise else 0
        stacks = np.empty(sums.size * height, self.dtype)
        for a, b, piece in self._pieces(left, right, self.dtype):
            self._kernel((*as_bytes(a, b, sums, flags, stacks), *self._settings), (*piece, self._tree, height))


@functools.lru_cache(maxsize=256)
def plan_for(how: Accumulation, flags: bool, scalar: bool, transposed: bool) -> SumPlan | None:
    """The plan for an accumulation, or None if the kernels cannot hold its numbers.

    ``scalar`` asks for a single lane, and ``transposed`` says that the left operand will be ``b``.
    """
    if not all(map(fits_kernels, (*how.formats, how.accumulator))):
        return None
    if how.method in ("sequential", "fma", "pairwise"):
        return OrderedPlan(how, flags, scalar, transposed)
    return None
