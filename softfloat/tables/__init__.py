"""Reference tables, computed by the executable spec and written in the form that a test suite or a design reads.

Each function returns a ``Table``, whose ``write`` and ``render`` give the file. docs/tables.md has the layouts.
"""

from softfloat.tables._boundaries import boundaries
from softfloat.tables._results import conversion, function, operation
from softfloat.tables._table import Table
from softfloat.tables._values import limits, values

__all__ = ["Table", "boundaries", "conversion", "function", "limits", "operation", "values"]
