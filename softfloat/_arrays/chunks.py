"""Running a function over broadcast arrays in flat chunks, on one thread or several.

Chunks bound the size of temporaries, and Python sees Ctrl-C between them.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np

from softfloat._arrays.inputs import Array
from softfloat._core.errors import whole_number

CHUNK = 1 << 18
MAX_THREADS = 1024

Task = TypeVar("Task")
# (flat index of the first element, inputs, outputs). The arrays are one-dimensional, contiguous and in native byte
# order; an input has one element or as many as the outputs.
Body: TypeAlias = Callable[[int, list[Array], list[Array]], None]


def checked_threads(threads: Any) -> int:
    return whole_number("threads", threads, 1, MAX_THREADS)


def run_tasks(function: Callable[[Task], object], tasks: Iterable[Task], threads: int) -> None:
    """Call ``function`` on each task. If several raise, the first task's error is the one that is seen."""
    if checked_threads(threads) == 1:
        for task in tasks:
            function(task)
        return
    queue, lock, stop = enumerate(tasks), threading.Lock(), threading.Event()
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not stop.is_set():
            with lock:
                taken = next(queue, None)
            if taken is None:
                return
            try:
                function(taken[1])
            except Exception as error:
                errors[taken[0]] = error
                stop.set()

    # A pool for each call: one that outlived it would be dead in a forked child. The caller works too, which is
    # worth a tenth of a short call.
    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            others = [pool.submit(work) for _ in range(threads - 1)]
            work()
        finally:
            stop.set()
    for other in others:
        other.result()
    if errors:
        raise errors[min(errors)]


def run_chunks(body: Body, inputs: Sequence[Array], outputs: Sequence[Array], threads: int, chunk: int = CHUNK) -> None:
    """Fill ``outputs``, which share one shape, to which the ``inputs`` broadcast."""
    shape = outputs[0].shape
    sources = [_unaliased(array, outputs[0]) for array in inputs]
    sources = [array if array.size == 1 or array.shape == shape else np.broadcast_to(array, shape) for array in sources]

    def run(task: tuple[int, Any]) -> None:
        start, index = task
        pieces = [flat(array if array.size == 1 else array[index]) for array in sources]
        targets = [array[index] for array in outputs]
        direct = [target.flags.c_contiguous and target.dtype.isnative for target in targets]
        staged = [
            target.reshape(-1) if is_direct else np.empty(target.size, target.dtype.newbyteorder("="))
            for target, is_direct in zip(targets, direct, strict=True)
        ]
        body(start, pieces, staged)
        for target, result, is_direct in zip(targets, staged, direct, strict=True):
            if not is_direct:
                target[...] = result.reshape(target.shape)

    run_tasks(run, _split(shape, chunk), threads)


def single_chunk(inputs: Sequence[Array], output: Array, threads: int, chunk: int) -> list[Array] | None:
    """The inputs as one flat chunk, where a new ``output`` needs no more. It saves small calls most of their time."""
    size = output.size
    if type(threads) is not int or threads != 1 or not 0 < size <= chunk or not output.dtype.isnative:
        return None
    pieces = []
    for array in inputs:
        if array.size != size and array.size != 1:
            return None
        pieces.append(array.ravel() if array.dtype.isnative else flat(array))
    return pieces


def flat(array: Array) -> Array:
    """The elements in C order and native byte order, without a copy where they already are."""
    return (array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="), order="C")).ravel()


def _unaliased(array: Array, output: Array) -> Array:
    """``array``, or a copy if writing ``output`` could change an element before it is read."""
    if not np.may_share_memory(array, output):
        return array
    layouts = {(x.ctypes.data, x.shape, x.strides, x.itemsize) for x in (array, output)}
    return array if len(layouts) == 1 else array.copy()


def _split(shape: tuple[int, ...], chunk: int) -> Iterator[tuple[int, Any]]:
    """(Flat start, index) of consecutive pieces of at most ``chunk`` elements."""
    if math.prod(shape) <= chunk:
        if math.prod(shape):
            yield 0, ...
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= chunk)
    inner = math.prod(shape[axis + 1 :])
    rows = chunk // inner
    for number, outer in enumerate(np.ndindex(shape[:axis])):
        for row in range(0, shape[axis], rows):
            yield (number * shape[axis] + row) * inner, (*outer, slice(row, row + rows))
