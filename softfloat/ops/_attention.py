"""Softmax and scaled dot-product attention (spec O18 to O20)."""

from typing import Any, Unpack

import numpy as np

from softfloat._arrays.inputs import Array
from softfloat._core.errors import brief, switch, unknown, whole_number
from softfloat._core.named import FormatLike, Integer
from softfloat.ops._machine import Machine, Options, Summation, T, column, number, read_summation
from softfloat.ops._operands import (
    Tensor,
    check_broadcast,
    is_boolean,
    read_booleans,
    read_data,
    read_numbers,
    read_scalar,
    read_tensor,
    read_type,
)
from softfloat.ops._trace import Call

_MASKED_ROWS = ("nan", "zero")
_ALIGNMENTS = ("top_left", "bottom_right")


def softmax(
    x: Any,
    axis: int = -1,
    *,
    masked_rows: str = "nan",
    to: FormatLike = None,
    accumulate: Any = "sequential",
    **options: Unpack[Options],
) -> Any:
    """``exp(x - max) / sum`` along ``axis``. A row of -inf alone gives NaN, or zeros with ``masked_rows="zero"``."""
    source = read_data(x, 1)
    axis = whole_number("axis", axis, -len(source.shape), len(source.shape) - 1)
    target, zero_rows = read_type("to", to, source.type), _read_masked_rows(masked_rows)
    how = read_summation(accumulate)

    def steps(m: Machine[T]) -> list[T]:
        return [m.store("output", _softmax(m, m.load("x", source), axis, zero_rows, how), target)]

    return Call(options, source.type).run(steps)


def _read_masked_rows(given: Any) -> bool:
    if not isinstance(given, str) or given not in _MASKED_ROWS:
        raise ValueError(unknown("masked_rows", given, _MASKED_ROWS))
    return given == "zero"


def _softmax(m: Machine[T], x: T, axis: int, zero_rows: bool, accumulate: Summation) -> T:
    def to_last(data: Array) -> Array:
        return np.moveaxis(data, axis, -1)

    def along(data: Array) -> Array:
        return np.moveaxis(column(data), -1, axis)

    powers = m.step("exp", "exp", m.step("shifted", "sub", x, m.largest("max", x.map(to_last)).map(along)))
    total = m.sum("sum", powers.map(to_last), accumulate)
    if zero_rows:
        total = m.select(~m.is_zero(total), total, m.exact(number(1)))
    return m.step("softmax", "div", powers, total.map(along))


def sdpa(
    q: Any,
    k: Any,
    v: Any,
    *,
    scale: Any = None,
    divide: bool = False,
    mask: Any = None,
    causal: bool | str = False,
    masked_rows: str = "nan",
    to: FormatLike = None,
    accumulate: Any = "exact",
    **options: Unpack[Options],
) -> Any:
    """``softmax(q @ k.T * scale + mask) @ v`` for q (..., L, E), k (..., S, E) and v (..., S, Ev).

    - ``scale`` defaults to ``1 / sqrt(E)``. With ``divide`` it divides the scores, and defaults to ``sqrt(E)``.
    - ``mask`` broadcasts to (..., L, S). Numbers are added; booleans are True where a key takes part.
    - ``causal`` hides later keys: True or ``"top_left"`` aligns the first query with the first key, and
      ``"bottom_right"`` the last with the last.
    - ``masked_rows``: a query with no key gives ``"nan"`` or ``"zero"``.
    - ``accumulate`` is ``matmul``'s, or a dict with one for any of the stages ``"qk"``, ``"sum"`` and ``"pv"``.

    Scores are float32, and narrowed to the format of ``v`` after softmax; ``formats={"scores": ...}`` changes that.
    """
    query, key, value = (
        read_tensor(name, x, integers=False, min_rank=2) for name, x in zip("qkv", (q, k, v), strict=True)
    )
    shape = _scores_shape(query, key, value)
    if to is None and not query.type is key.type is value.type:
        raise TypeError(
            f"q, k and v have mixed formats ({query.type}, {key.type}, {value.type}): name the result's with to="
        )
    target, divide = read_type("to", to, query.type), switch("divide", divide)
    factor = None if scale is None else read_scalar("scale", scale)
    zero_rows, accumulations = _read_masked_rows(masked_rows), _read_accumulations(accumulate)
    addend, keep = _read_masks(mask, causal, shape)

    call = Call(options, query.type, key.type, value.type)
    setup = call.setup
    setup.defaults["probabilities"] = value.type
    setup.defaults["scaled"] = setup.format("scores")
    setup.defaults["masked"] = setup.format("scaled")
    if keep is not None and not (setup.format("masked").has_infinity and setup.format("masked").signed):
        raise ValueError(
            f"a boolean or causal mask needs -inf, which {setup.format('masked')} lacks; "
            "set formats['masked'] to a format that has it"
        )

    def steps(m: Machine[T]) -> list[T]:
        keys = m.exact(key).map(lambda data: data.swapaxes(-1, -2))
        scores = m.step("scores", "convert", m.matmul("qk", m.exact(query), keys, accumulations["qk"]))
        if factor is None:
            by = m.step("scale", "sqrt" if divide else "rsqrt", m.exact(number(max(query.shape[-1], 1))))
        else:
            by = m.step("scale", "convert", m.load("scale", factor))
        scores = m.step("scaled", "div" if divide else "mul", scores, by)
        if addend is not None:
            scores = m.step("masked", "add", scores, m.load("mask", addend))
        elif keep is not None:
            scores = m.step("masked", "convert", scores)
        if keep is not None:
            scores = m.step("masked", "convert", m.select(keep, scores, m.exact(number(-np.inf))))
        weights = m.step("probabilities", "convert", _softmax(m, scores, -1, zero_rows, accumulations["sum"]))
        return [m.store("output", m.matmul("pv", weights, m.exact(value), accumulations["pv"]), target)]

    return call.run(steps)


def _scores_shape(q: Tensor, k: Tensor, v: Tensor) -> tuple[int, ...]:
    if k.shape[-1] != q.shape[-1]:
        raise ValueError(f"k must have the head size of q, {q.shape[-1]}, as its last axis, not the shape {k.shape}")
    if v.shape[-2] != k.shape[-2]:
        raise ValueError(f"v must have a row for each of the {k.shape[-2]} rows of k, not the shape {v.shape}")
    try:
        np.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    except ValueError:
        raise ValueError(f"the batch axes do not broadcast: q {q.shape}, k {k.shape}, v {v.shape}") from None
    return (*np.broadcast_shapes(q.shape[:-2], k.shape[:-2]), q.shape[-2], k.shape[-2])


def _read_accumulations(given: Any) -> dict[str, Summation]:
    if not isinstance(given, dict):
        given = {"qk": given, "pv": given}
    defaults = {"qk": "exact", "sum": "sequential", "pv": "exact"}
    for stage in given:
        if stage not in defaults:
            raise ValueError(f"accumulate: {unknown('stage', stage, defaults)}")
    return {stage: read_summation(how) for stage, how in {**defaults, **given}.items()}


def _read_masks(mask: Any, causal: Any, shape: tuple[int, ...]) -> tuple[Tensor | None, Array | None]:
    """What to add to the scores, and which of them to keep."""
    addend, keep = None, None
    if is_boolean(mask):
        keep = read_booleans("mask", mask)
        check_broadcast("mask", keep.shape, shape, "the scores'")
    elif mask is not None:
        addend = read_numbers("mask", mask)
        if isinstance(addend.type, Integer):
            raise TypeError(f"mask must hold booleans to select or floating-point values to add, not {addend.type}")
        check_broadcast("mask", addend.shape, shape, "the scores'")
    if isinstance(causal, str):
        if causal not in _ALIGNMENTS:
            raise ValueError(f"causal must be True, False, 'top_left' or 'bottom_right', not {brief(causal)}")
    elif not switch("causal", causal):
        return addend, keep
    queries, keys = shape[-2:]
    earlier = np.tri(queries, keys, keys - queries if causal == "bottom_right" else 0, dtype=bool)
    return addend, earlier if keep is None else keep & earlier
