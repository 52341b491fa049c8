"""Running a backend over a range of cases: in chunks, on an executor if there is one, with a progress bar."""

import concurrent.futures as futures
import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Iterator

import numpy as np

from softfloat._arrays.inputs import Array
from softfloat._core.format import Format
from softfloat._core.random_bits import random_width
from softfloat.testing._backend import Backend
from softfloat.testing._oracle import Oracle, Results, is_nan
from softfloat.testing._selection import CHUNK, Selection
from softfloat.testing._tally import Tally

# Cases in one task of an executor, and tasks that it holds at a time.
TASK = 1 << 24
WINDOW = 512
_MIN_RUN = 1 << 8


class Runs:
    """The expected results of a narrowing cast for consecutive inputs, at two evaluations for each run of them.

    Every boundary between results is a value of the target or lies halfway between two. In a normal binade of the
    source these are all codes that ``length`` divides, so the inputs between two such codes share one result.
    """

    def __init__(self, oracle: Oracle, length: int, start: int, stop: int) -> None:
        source = oracle.request.formats[0]
        assert isinstance(source, Format)
        self._length, self._start = length, start - start % CHUNK
        firsts = np.arange((stop - self._start) // length, dtype=source.code_dtype) * length + self._start
        self._first, self._rest = oracle.expected([firsts]), oracle.expected([firsts + 1])
        size = firsts & source._magnitude_mask
        self._plain = (size >= source._min_normal_code) & (size + (length - 1) <= source._max_code)
        self._plain &= ~is_nan(firsts, source) & oracle.defined([firsts]) & oracle.defined([firsts + 1])

    @staticmethod
    def length_for(selection: Selection) -> int | None:
        operation, (source, *_), to, policy, _ = selection.oracle.request
        if not (selection.is_exhaustive and operation == "convert") or random_width(policy):
            return None
        if not isinstance(source, Format) or not isinstance(to, Format) or source.bits > 64:
            return None
        length = min(1 << max(source.mantissa - to.mantissa - 1, 0), CHUNK)
        return length if length >= _MIN_RUN and selection.size >= CHUNK else None

    def _rows(self, start: int) -> slice:
        first = (start - self._start) // self._length
        return slice(first, first + CHUNK // self._length)

    def covers(self, start: int, stop: int) -> bool:
        return stop - start == CHUNK and bool(self._plain[self._rows(start)].all())

    def confirms(self, start: int, got: Results) -> bool:
        """Whether the results for a covered chunk are right to the bit."""
        first, rest = self._first(self._rows(start)), self._rest(self._rows(start))
        return all(
            self._equal(array.reshape(-1, self._length), at_first, at_rest)
            for array, at_first, at_rest in zip(got, first, rest, strict=True)
            if array is not None and at_first is not None and at_rest is not None
        )

    @staticmethod
    def _equal(runs: Array, first: Array, rest: Array) -> bool:
        inner = runs[:, 1:]
        found = (runs[:, 0], inner.min(axis=1), inner.max(axis=1))
        return [array.tobytes() for array in found] == [first.tobytes(), rest.tobytes(), rest.tobytes()]


def run_range(backend: Backend, selection: Selection, start: int, stop: int, advance: Callable[[int], None]) -> Tally:
    oracle, tally = selection.oracle, Tally()
    length = Runs.length_for(selection)
    runs = Runs(oracle, length, start, stop) if length else None
    for low, high in selection.chunks(start, stop):
        columns = selection.columns(low, high)
        if runs and runs.covers(low, high):
            again = functools.partial(selection.columns, low, high)
            got = backend.consume(columns, again)
            if runs.confirms(low, got):
                tally.checked += high - low
            else:
                tally.judge(oracle, again(), got)
        else:
            if oracle.has_gaps and not oracle.flags:  # a sound backend may well raise for these
                defined = oracle.defined(columns)
                columns = [column[defined] for column in columns]
                tally.skipped += len(defined) - len(columns[0])
            if len(columns[0]):
                tally.judge(oracle, columns, backend(columns))
        advance(high - low)
    return tally


def _run_task(backend: Backend, selection: Selection, start: int, stop: int) -> Tally:
    return run_range(backend, selection, start, stop, lambda _: None)


def _tasks(start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    return ((max(low, start), min(low + size, stop)) for low in range(start - start % size, stop, size))


@contextlib.contextmanager
def progress_bar(total: int, wanted: bool | None) -> Iterator[Callable[[int], None]]:
    """A function that counts finished cases. By default a bar shows for long runs, if standard error is a terminal."""
    if wanted is None:
        wanted = total > 4 * CHUNK and sys.stderr is not None and sys.stderr.isatty()
    if not wanted:
        yield lambda _: None
        return
    from rich import console, progress

    columns = (progress.TextColumn(f"{total:,} cases"), progress.BarColumn(), progress.TaskProgressColumn())
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, progress.TimeRemainingColumn(), console=screen, redirect_stdout=False) as bar:
        yield functools.partial(bar.advance, bar.add_task("", total=total))


def sweep(
    backend: Backend, selection: Selection, span: tuple[int, int], executor: futures.Executor | None, bar: bool | None
) -> Tally:
    start, stop = span
    tally = Tally()
    with progress_bar(stop - start, bar) as advance:
        if executor is None:
            for low, high in _tasks(start, stop, TASK):
                tally.add(run_range(backend, selection, low, high, advance))
            return tally
        tasks = _tasks(start, stop, min(max((stop - start) // (64 * CHUNK), 1) * CHUNK, TASK))
        pending: dict[futures.Future[Tally], int] = {}
        try:
            while True:
                for low, high in itertools.islice(tasks, WINDOW - len(pending)):
                    pending[executor.submit(_run_task, backend, selection, low, high)] = high - low
                if not pending:
                    return tally
                for future in futures.wait(pending, return_when=futures.FIRST_COMPLETED).done:
                    tally.add(future.result())
                    advance(pending.pop(future))
        finally:
            for future in pending:
                future.cancel()
