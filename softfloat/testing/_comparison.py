"""The text that the pytest plugin shows for a failed comparison."""

from softfloat._arrays.inputs import Array
from softfloat._core.format import Format
from softfloat._values.printing import bit_fields
from softfloat.exact._numbers import NaN, unpack
from softfloat.exact._ordering import ulp_distance
from softfloat.testing._matches import compare
from softfloat.testing._report import hex_code, value_text


def _fields(code: int, fmt: Format) -> str:
    return " ".join(filter(None, bit_fields(code, fmt)))


def explain(op: str, left: tuple[Array, Format], right: tuple[Array, Format]) -> list[str] | None:
    """A summary and its details, or None where there is nothing to add. Each side is (codes, format)."""
    (a, a_format), (b, b_format) = left, right
    if a.ndim or b.ndim:
        if op != "==" or a_format is not b_format or a.shape != b.shape:
            return None
        report = compare(a, b, a_format)
        return None if report.ok else [f"{a_format} array == {b_format} array", *str(report).splitlines()]
    sides = [(int(a[()]), a_format), (int(b[()]), b_format)]
    lines = [f" {op} ".join(f"{fmt}({value_text(code, fmt)})" for code, fmt in sides)]
    for name, (code, fmt) in zip(("left: ", "right:"), sides, strict=True):
        lines.append(f"{name} {fmt} {hex_code(code, fmt)} = {_fields(code, fmt)}")
    if any(isinstance(unpack(*side), NaN) for side in sides):
        lines.append("A NaN is unordered, and unequal even to itself; softfloat.testing.assert_matches matches NaNs.")
    elif a_format is b_format:
        lines.append(f"They are {ulp_distance(sides[0][0], sides[1][0], a_format)[0]:,} ulp apart.")
    else:
        lines.append("The formats differ, so round both sides to one of them first.")
    return lines
