"""Tables of a format's values."""

from softfloat._core.errors import switch
from softfloat._core.named import FormatLike, get_format
from softfloat.tables._columns import Column
from softfloat.tables._metadata import describe
from softfloat.tables._sampling import operand_rows
from softfloat.tables._table import Table


def values(fmt: FormatLike, *, sample: int | None = None, seed: int = 0) -> Table:
    """Every code of ``fmt`` with its value, or ``sample`` of them: the edge cases, and others chosen by ``seed``."""
    fmt = get_format(fmt)
    codes = [code for (code,) in operand_rows([fmt], fmt, sample, seed)]
    columns = [Column("code", "key", "code", codes, fmt), Column("value", "result", "value", codes, fmt)]
    return Table(describe("values", [fmt], len(codes), None if len(codes) >> fmt.bits else seed), columns)


def limits(fmt: FormatLike, *, all_ones_nan: bool = False) -> Table:
    """The name, code and value of each of ``fmt.limits()`` that the format has."""
    fmt = get_format(fmt)
    found = {name: code for name, code in fmt.limits(all_ones_nan=all_ones_nan)._asdict().items() if code is not None}
    codes = list(found.values())
    columns = [
        Column("name", "key", "text", list(found)),
        Column("code", "result", "code", codes, fmt),
        Column("value", "result", "value", codes, fmt),
    ]
    return Table(
        describe("limits", [fmt], len(codes), None, all_ones_nan=switch("all_ones_nan", all_ones_nan)), columns
    )
