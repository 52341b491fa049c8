"""Checking a function against the reference."""

import functools
import keyword
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from softfloat._core.errors import switch
from softfloat._core.named import FormatLike
from softfloat._core.random_bits import random_width
from softfloat.testing._backend import Backend
from softfloat.testing._causes import BIT, NOT_RANDOM
from softfloat.testing._oracle import make_oracle, same
from softfloat.testing._report import Report, check_line, operation_report
from softfloat.testing._selection import Selection, select, shard_range
from softfloat.testing._sweep import sweep
from softfloat.testing._tally import Example, Tally

# Where each neighbour has a chance of at least a quarter, this many copies agree by luck once in 10**63 runs.
_COPIES = 512


def check(
    fn: Callable[..., Any],
    operation: str,
    fmt: FormatLike,
    *,
    to: FormatLike = None,
    cases: Any = "edges",
    typed: bool | str = False,
    payloads: bool = False,
    flags: bool = False,
    random_bits: bool = False,
    shard: tuple[int, int] | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Report:
    """Compare ``fn`` with the element-wise function named ``operation``, and report where and why they differ.

    ``fn`` gets a one-dimensional array of codes for each operand, and returns codes or a typed array. ``fmt``,
    ``to`` and the policy's keywords are as for the operation itself.

    - ``cases``: ``"edges"`` for the constructed cases, ``"exhaustive"`` for every input, a count, or a list of
      operand tuples. ``seed=`` varies the constructed and random ones.
    - ``typed``: True hands ``fn`` NumPy or ml_dtypes arrays in place of codes, and ``"torch"`` tensors.
    - ``payloads``: a NaN must have the expected sign and payload. By default any NaN matches any NaN.
    - ``flags``: ``fn`` returns ``(results, flags)``, and both are compared.
    - ``random_bits``: in a stochastic mode ``fn`` gets its random bits as a last operand. Otherwise it draws its own,
      and either neighbour is accepted.
    - ``shard=(i, n)``: only part ``i`` of ``n``, counted from 0.
    - ``executor``: a ``concurrent.futures.Executor`` to spread the work over.
    - ``progress``: whether a bar shows on standard error. By default it does for a long run on a terminal.

    Cases whose result the policy leaves open are not given to ``fn``, unless ``flags`` is set; then only their
    flags are compared. If ``fn`` raises, so does this: a RuntimeError that names the case.
    """
    oracle = make_oracle(operation, fmt, to, options, payloads, flags, switch("random_bits", random_bits))
    backend = Backend(fn, oracle, typed)
    if executor is not None and not isinstance(executor, Executor):
        hint = "; pass client.get_executor()" * hasattr(executor, "get_executor")
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}{hint}")
    selection = select(oracle, cases)
    span = shard_range(selection, shard)
    tally = sweep(backend, selection, span, executor, None if progress is None else switch("progress", progress))
    if oracle.is_blind and not tally.counts:
        _check_randomness(backend, selection, span, tally)
    if not tally.checked and shard is None:
        raise ValueError("nothing was checked: the policy leaves the result of every one of these cases open")
    name = getattr(fn, "__name__", "")
    name = name if name.isidentifier() and not keyword.iskeyword(name) else "fn"
    return operation_report(oracle, tally, functools.partial(check_line, oracle, name, typed))


def _check_randomness(backend: Backend, selection: Selection, span: tuple[int, int], tally: Tally) -> None:
    """Every deterministic mode picks a neighbour too, so see that a case near a tie goes both ways."""
    oracle = selection.oracle
    steps = 1 << random_width(oracle.request.policy)
    for start, stop in selection.chunks(span[0], min(span[1], span[0] + (1 << 22))):
        columns = selection.columns(start, stop)
        low, high = (oracle.expected(columns, bits).values for bits in ((steps - 1) // 4, steps - 1 - (steps - 1) // 4))
        for row in np.flatnonzero(~same(low, high, oracle.request.to, False) & oracle.defined(columns))[:1]:
            got = backend([np.repeat(column[row : row + 1], _COPIES) for column in columns]).values
            if (got == got[0]).all():
                other = low[row] if got[0] == high[row] else high[row]
                example = Example((), tuple(int(column[row]) for column in columns), int(got[0]), int(other))
                tally.note(BIT[NOT_RANDOM], 1, [example])
            return


def assert_conforms(fn: Callable[..., Any], operation: str, fmt: FormatLike, **options: Any) -> Report:
    """``check``, and an AssertionError with the report's text if anything differs. Returns the report otherwise."""
    __tracebackhide__ = True
    return raise_unless_ok(check(fn, operation, fmt, **options))


def raise_unless_ok(report: Report) -> Report:
    __tracebackhide__ = True
    if report.ok:
        return report
    error = AssertionError(str(report))
    error.report = report  # type: ignore[attr-defined]
    raise error
