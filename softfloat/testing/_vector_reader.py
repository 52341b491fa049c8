"""Reading a vector file as people save it, in blocks, and refusing whatever could be misread."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from softfloat._arrays.inputs import Array
from softfloat._core.errors import brief
from softfloat.testing._cases import from_bits
from softfloat.testing._vector_layout import DIGITS, Field

BLOCK = 1 << 20  # bytes; also the longest line

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_COMMENT = re.compile(r"/\*.*?\*/|(?:#|//).*")
_SEPARATOR = re.compile(r"\s*[,;|]\s*|[\s_]+")
_NAME_SEPARATOR = re.compile(r"\s*[,;|]\s*|\s+")  # in a header, an underscore is part of a name
_NUMBER = re.compile(r"(?:0x|[0-9]*'h)?([0-9a-f]+)", re.IGNORECASE | re.ASCII)
_DIGITS_OR_UNKNOWN = re.compile(r"[0-9a-fxz]+", re.IGNORECASE)
_NIBBLES = np.full(256, 16, np.uint8)
_NIBBLES[DIGITS] = _NIBBLES[DIGITS | 0x20] = np.arange(16)
_ROLES = {name: name for name in ("a", "b", "c", "n", "random", "result", "flags")} | {"fflags": "flags"}


class Block(NamedTuple):
    """Consecutive vectors: a column for each field that the file has, and each vector's line number."""

    columns: list[Array]
    lines: Array


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) > 1 and head[:2].count(0) == 1:
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return "utf-8"


def _texts(stream: IO[bytes]) -> Iterator[str]:
    """The text in pieces that end at the ends of lines, but for the last piece or an overlong line."""
    data, rest = stream.read(BLOCK), ""
    # An undecodable byte is harmless in a comment, and is no digit anywhere else.
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(_encoding(data))("replace"), translate=True)
    while data:
        whole, newline, rest = (rest + decoder.decode(data)).rpartition("\n")
        yield whole + newline
        if len(rest) > BLOCK:
            break
        data = stream.read(BLOCK)
    yield rest + ("" if data else decoder.decode(b"", final=True))


class Reader:
    """Reads one file. The first vector decides whether there is a column of flags."""

    def __init__(self, fields: Sequence[Field], name: str) -> None:
        self._fields, self._name = list(fields), name
        self._line = 0
        self._first_line: int | None = None
        self._order: list[int] | None = None  # where a header puts each field
        self._named = 0  # how many columns that header has
        self._pads_last = False  # whether the last column has been seen with a leading zero
        self._has_short = False  # whether any field has been seen with fewer digits than its width

    def blocks(self, stream: IO[bytes]) -> Iterator[Block]:
        for text in _texts(stream):
            if self._first_line is None:  # the first lines settle the layout, so the fast path may have the rest
                lines = io.StringIO(text, newline="\n")
                for line in lines:
                    yield from self._slowly([line])
                    if self._first_line is not None:
                        break
                text = lines.read()
            if text:
                yield from self._quickly(text) or self._slowly(list(io.StringIO(text, newline="\n")))
        if self._first_line is None:
            self._line = max(self._line, 1)
            raise self._error("the file ends without a single vector")

    def _error(self, message: str) -> ValueError:
        return ValueError(f"{self._name}, line {self._line}: {message}")

    def _quickly(self, text: str) -> list[Block] | None:
        """Lines that are all laid out as the writer does it, or None."""
        length = sum(field.digits + 1 for field in self._fields)
        if len(text) % length or not text.isascii() or self._order or max(f.kind.bits for f in self._fields) > 64:
            return None
        grid = np.frombuffer(text.encode(), np.uint8).reshape(-1, length)
        columns, at = [], 0
        for field in self._fields:
            nibbles, after = _NIBBLES[grid[:, at : at + field.digits]], grid[:, at + field.digits]
            at += field.digits + 1
            is_separated = after == ord("\n") if at == length else np.isin(after, list(b" _,\t"))
            if nibbles.max() > 15 or not is_separated.all() or nibbles[:, 0].max() >> (field.kind.bits - 1) % 4 + 1:
                return None
            bits: Array = np.zeros(len(grid), np.uint64)
            for place in range(field.digits):
                bits = bits << 4 | nibbles[:, place]
            columns.append(from_bits(bits, field.kind))
        self._pads_last |= field.digits > 1 and not nibbles[:, 0].all()
        self._line += len(grid)
        return [Block(columns, np.arange(self._line - len(grid), self._line) + 1)]

    def _slowly(self, lines: Sequence[str]) -> list[Block]:
        rows, numbers = [], []
        for line in lines:
            self._line += 1
            if len(line) > BLOCK:
                raise self._error(f"the line has over {BLOCK:,} characters; this is not a vector file")
            bare = _COMMENT.sub(" ", line.replace("\ufeff", "")).replace('"', " ")
            bare = bare.strip().strip(",;|\x1a \t\xa0")
            cells = _SEPARATOR.split(bare)
            if cells != [""] and not (self._first_line is None and self._is_header(cells, bare)):
                rows.append(self._vector(cells, line.endswith("\n")))
                numbers.append(self._line)
        columns = [
            from_bits(np.array(column, object if field.kind.bits > 64 else np.uint64), field.kind)
            for field, column in zip(self._fields, zip(*rows, strict=True), strict=False)
        ]
        return [Block(columns, np.array(numbers))] if rows else []

    def _is_header(self, cells: list[str], line: str) -> bool:
        """Whether a line before the first vector is words. A damaged vector must not pass for one."""
        if all(map(_NUMBER.fullmatch, cells)):
            return "".join(cells[:3]).lower() == "abc" and len(cells) > 2 and self._fields[0].digits > 2
        widths = {field.digits for field in self._fields} - {1}
        numeric = [
            cell[:1].isdigit() or (len(cell) in widths and bool(_DIGITS_OR_UNKNOWN.fullmatch(cell))) for cell in cells
        ]
        least = len(self._fields) - 1  # the fields of a vector without flags
        is_mostly_numbers = 2 * sum(numeric) >= len(cells) and (len(cells) >= least or len(cells[0]) in widths)
        if self._order or (is_mostly_numbers and any(numeric[:2])) or all(numeric[:least]):
            return False
        titles = _NAME_SEPARATOR.split(line) if _NAME_SEPARATOR.search(line) else cells
        if "result_value" in titles:
            raise self._error("this is a reference table, whose flags are decimal, and not a vector file")
        names, roles = [field.name for field in self._fields], [_ROLES.get(title.lower(), "") for title in titles]
        for known in (names, names[:-1]):
            if all(roles.count(name) == 1 for name in known):
                if roles != known:
                    self._order, self._named = [roles.index(name) for name in known], len(roles)
                return True
        if all(roles) and "result" in roles and "a" in roles:
            raise self._error(f"the header has the columns {' '.join(roles)}, and this function has {' '.join(names)}")
        return True

    def _vector(self, cells: list[str], is_ended: bool) -> list[int]:
        fields = self._fields
        if self._first_line is None and len(self._order or cells) == len(fields) - 1:
            fields.pop()
        if self._order and len(cells) != self._named:
            raise self._error(f"expected {self._named} fields, as in the header, found {len(cells)}")
        if not self._order and len(cells) != len(fields):
            layout = " ".join(field.name for field in fields)
            source = "flags are optional" if self._first_line is None else f"as on line {self._first_line}"
            cut = "; is the line cut short?" * (len(cells) < len(fields))
            raise self._error(f"expected {len(fields)} fields ({layout}; {source}), found {len(cells)}{cut}")
        self._first_line = self._first_line or self._line
        last = self._order.index(max(self._order)) if self._order else len(fields) - 1
        row, widths = [], []
        for field, cell in zip(fields, [cells[at] for at in self._order] if self._order else cells, strict=True):
            if not (match := _NUMBER.fullmatch(cell)):
                found = brief(cell) if cell else "empty"
                raise self._error(f"the field {field.name} is {found}, not a hexadecimal number")
            row.append(int(match[1], 16))
            widths.append(len(match[1]))
            if row[-1] >> field.kind.bits:
                raise self._error(f"the field {field.name} is {brief(cell)}, wider than its {field.kind.bits} bits")
        short = [width < field.digits for width, field in zip(widths, fields, strict=True)]
        # Leading zeros may be left out, but a file that writes them has no short field unless it lost digits.
        if short[last] and (self._pads_last or not (is_ended or self._has_short or sum(short) > 1)):
            name, digits, cell = fields[last].name, fields[last].digits, cells[max(self._order or [-1])]
            raise self._error(f"the field {name} is {brief(cell)}, not {digits} digits; is the line cut short?")
        self._has_short |= any(short)
        self._pads_last |= widths[last] >= fields[last].digits > 1 and not row[last] >> 4 * widths[last] - 4
        return row
