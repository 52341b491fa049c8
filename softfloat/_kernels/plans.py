"""The kernels as the array layer sees them: a plan for each request, which runs on flat arrays."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softfloat._core.format import Format
from softfloat._core.request import Request
from softfloat._kernels import loops
from softfloat._kernels.compiler import compiled
from softfloat._kernels.lowering import MAX_POWER, fits_kernels, lower

_BYTE = np.dtype(np.uint8)
_NO_FLAGS = np.empty(0, _BYTE)


class Plan:
    """One request, lowered and compiled."""

    def __init__(self, request: Request, flags: bool) -> None:
        self._request, self._flags = request, flags
        variant, settings = lower(request, flags)
        self._settings = loops.serialize(settings, variant.bits)
        arrays = variant.operands + variant.stochastic + 2
        self._kernel = compiled(loops.elementwise, variant, arrays + 1, arrays + 1)
        small = all(isinstance(fmt, Format) and fmt.bits <= 8 for fmt in request.formats)
        self._table_size = 256**variant.operands if small and variant.operands <= 2 and not variant.stochastic else 0
        self._tables: list[NDArray[Any]] | None = None

    def run(self, inputs: Sequence[NDArray[Any]], results: NDArray[Any], flags: NDArray[np.uint8] | None) -> int:
        """Compute ``results``, and return the index of the first undefined one, or else their number.

        All arrays are one-dimensional, contiguous and in native byte order. ``inputs`` holds validated codes in any
        integer type (an integer operand in its own), then the random bits if any; each has one element or as many
        as ``results``. ``flags`` is given if and only if the plan was made for flags.
        """
        count = len(results)
        if 0 < self._table_size <= count // 2 and all(array.nbytes == len(array) == count for array in inputs):
            if self._tables is None:
                self._tables = self._tabulate(results.dtype)
            for table, output in zip(self._tables, (results, flags), strict=False):
                assert output is not None and output.nbytes == count * table.itemsize
                buffers = tuple(array.view(_BYTE) for array in (table, output, *inputs))
                compiled(loops.look_up, 8 * table.itemsize, len(buffers), 1)(buffers, (count,))
            if self._tables:
                return count
        return self._run_pipeline(inputs, results, flags)

    def _run_pipeline(self, inputs: Sequence[NDArray[Any]], results: NDArray[Any], flags: NDArray[Any] | None) -> int:
        count = len(results)
        if self._request.operation == "scalb":
            inputs = [inputs[0], inputs[1].clip(-MAX_POWER, MAX_POWER).astype(np.int32), *inputs[2:]]
        buffers, sizes = [self._settings], [count]
        for array in inputs:
            assert len(array) == count or len(array) == 1
            buffers.append(array.view(_BYTE))
            sizes.append(array.itemsize if len(array) == count else -array.itemsize)
        assert flags is None or flags.nbytes == count
        return self._kernel(
            (*buffers, results.view(_BYTE), _NO_FLAGS if flags is None else flags),
            (*sizes, results.itemsize, flags is not None),
        )

    def _tabulate(self, dtype: np.dtype[Any]) -> list[NDArray[Any]]:
        """The results for all operands, and the flags if wanted; nothing if an error may have to be raised."""
        bytes_ = np.indices((256,) * len(self._request.formats), _BYTE).reshape(-1, self._table_size)
        operands = [row & (1 << fmt.bits) - 1 for row, fmt in zip(bytes_, self._request.formats, strict=True)]
        results, flags = np.empty(self._table_size, dtype), np.empty(self._table_size, _BYTE)
        defined = self._run_pipeline(operands, results, flags) == self._table_size
        return [results, flags] if self._flags else [results] if defined else []


@functools.lru_cache(maxsize=512)
def plan_for(request: Request, flags: bool) -> Plan | None:
    """The plan for a request, or None if a format is too wide for the kernels."""
    return Plan(request, flags) if all(map(fits_kernels, (request.to, *request.formats))) else None
