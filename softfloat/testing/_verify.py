"""Checking the results in a vector file."""

import functools
from typing import IO

from softfloat.testing._oracle import Oracle, Results
from softfloat.testing._report import Report, operation_report, reference_line
from softfloat.testing._tally import Tally
from softfloat.testing._vector_layout import fields_of
from softfloat.testing._vector_reader import Reader


def verify(oracle: Oracle, stream: IO[bytes], name: str) -> Report:
    """The report on a file. Its flags are compared if it has them and the oracle asks for them."""
    tally, count = Tally(), len(oracle.kinds)
    for columns, lines in Reader(fields_of(oracle), name).blocks(stream):
        flags = columns[-1] if oracle.flags and len(columns) > count + 1 else None
        tally.judge(oracle, columns[:count], Results(columns[count], flags), lines)
    if not tally.checked:
        raise ValueError(f"nothing was checked: the policy leaves the result of every vector in {name} open")
    notes = ["The file has no column of flags."] if oracle.flags and flags is None else []
    return operation_report(oracle, tally, functools.partial(reference_line, oracle), notes)
