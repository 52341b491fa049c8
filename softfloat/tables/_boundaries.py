"""Tables of the inputs at and next to the points where rounding into a format changes its result."""

from collections.abc import Iterator
from typing import Any

from softfloat._core.flags import ALL_FLAGS, OVERFLOW
from softfloat._core.format import MAX_BIAS, MAX_EXPONENT_BITS, MAX_MANTISSA_BITS, Format
from softfloat._core.named import FormatLike, float32, float64, float128, get_format
from softfloat._core.policy import DETERMINISTIC_MODES, Policy
from softfloat._core.request import resolve
from softfloat.exact._numbers import Finite, unpack
from softfloat.exact._operations import compute
from softfloat.exact._rounding import pack
from softfloat.tables._columns import Column
from softfloat.tables._metadata import describe, policy_record
from softfloat.tables._sampling import edge_magnitudes, random_codes, row_count
from softfloat.tables._table import Table

# With this many more bits, the inputs next to one boundary are clear of those next to another.
_EXTRA_BITS = 4
_TRUNCATE = Policy("toward_zero")


def boundaries(
    fmt: FormatLike, *, source: FormatLike = None, sample: int | None = None, seed: int = 0, **policy: Any
) -> Table:
    """Inputs just below, at and just above each rounding boundary of ``fmt``, with the result in every mode.

    The inputs are codes of ``source``: by default the first of float32, float64 and float128 that is wide enough.
    ``sample`` is the approximate number of rows. ``rounding=`` leaves out the other modes.
    """
    fmt = get_format(fmt)
    source = _default_source(fmt) if source is None else get_format(source)
    request = resolve("convert", source, fmt, policy)
    record = policy_record(request.policy)
    modes = [record["rounding"]] if "rounding" in policy else list(DETERMINISTIC_MODES)
    del record["rounding"]

    rows_each, steps = 12 if fmt.signed else 6, fmt._max_code + 1
    count = -(-row_count(rows_each * steps, [source, fmt], sample, seed) // rows_each)
    inputs = _inputs(fmt, source, range(steps) if count == steps else _some_magnitudes(fmt, count, seed))
    codes = sorted(inputs)
    columns = [
        Column("a", "key", "code", codes, source),
        Column("a_value", "note", "hex_value", codes, source),
        Column("position", "note", "text", [inputs[code] for code in codes]),
    ]
    for mode in modes:
        in_mode = request._replace(policy=request.policy.replace(rounding=mode))
        results, flags = zip(*(compute(in_mode, (code,)) for code in codes), strict=True)
        columns.append(Column(mode, "result", "code", results, fmt))
        columns.append(Column(f"{mode}_flags", "result", "number", [raised & ALL_FLAGS for raised in flags]))
    details = {"to": fmt.name, "modes": modes, "policy": record}
    return Table(describe("boundaries", [source], len(codes), None if count == steps else seed, **details), columns)


def _default_source(fmt: Format) -> Format:
    for source in (float32, float64, float128):
        spare = source.mantissa - fmt.mantissa - _EXTRA_BITS
        if spare >= 0 and source.emin - spare <= fmt.emin and source.emax >= fmt.emax:
            return source
    if fmt.exponent + 2 > MAX_EXPONENT_BITS or fmt.mantissa + _EXTRA_BITS > MAX_MANTISSA_BITS or fmt.bias >= MAX_BIAS:
        raise ValueError(f"no format is wide enough for all the boundaries of {fmt}; choose one with source= (--from)")
    return Format(fmt.exponent + 2, fmt.mantissa + _EXTRA_BITS, bias=fmt.bias + 1)


def _some_magnitudes(fmt: Format, count: int, seed: int) -> set[int]:
    chosen, draws = set(edge_magnitudes(fmt)[: (count + 1) // 2]), random_codes(fmt, seed)
    while len(chosen) < count:
        chosen.add(min(next(draws) & fmt._magnitude_mask, fmt._max_code))
    return chosen


def _points(magnitude: int, fmt: Format) -> Iterator[Finite]:
    """A value, and the boundaries between it and the next one."""
    x = unpack(magnitude, fmt)
    assert isinstance(x, Finite)
    quarters = [0, 2]
    if magnitude + 1 == fmt._min_normal_code:
        quarters.append(3)  # from here, rounding to nearest at full precision is no longer tiny (R8)
    if magnitude == fmt._max_code:
        quarters.append(4)  # from here, even rounding toward zero overflows (R5)
    yield from (Finite(False, 4 * x.significand + quarter, x.exponent - 2) for quarter in quarters)
    if magnitude == 0 and not fmt.has_zero:
        yield from (Finite(False, quarter, x.exponent - 2) for quarter in (0, 2, 3))  # zero (R12) and tininess (R8)


def _inputs(fmt: Format, source: Format, magnitudes: range | set[int]) -> dict[int, str]:
    """The codes of ``source`` around the boundaries, each with its position by magnitude."""
    inputs: dict[int, str] = {}
    for magnitude in sorted(magnitudes):
        # An unsigned format treats all negative inputs alike, except those that may round to zero (R11).
        signs = (0, source._sign_bit) if fmt.signed or magnitude == 0 else (0,)
        for point in _points(magnitude, fmt):
            for code, position in _around(point, source):
                for signed in (code | sign for sign in signs if code or not sign or source.has_negative_zero):
                    if position == "at" or signed not in inputs:
                        inputs[signed] = position
    return inputs


def _around(point: Finite, source: Format) -> list[tuple[int, str]]:
    """The finite magnitudes of ``source`` that are next to ``point`` or at it."""
    if not source.has_zero and (point.significand == 0 or point.binade() < source.emin):
        return [(0, "above")]
    lower, flags = pack(point, source, _TRUNCATE)
    found = [(lower, "below")] if flags else [(lower - 1, "below"), (lower, "at")]
    found += [] if flags & OVERFLOW else [(lower + 1, "above")]
    return [(code, position) for code, position in found if 0 <= code <= source._max_code]
