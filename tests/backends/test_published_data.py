"""MIGraphX's tables, the ParseNumberFxx strings, and inputs that other libraries got wrong."""

import csv

import numpy as np
import pytest

import softfloat as sf
from softfloat._core.named import find_integer
from tests.support import call, data, hard_cases

TABLES = {"half": "f16", "bf16": "bf16", "fp4e2m1": "e2m1"}
TABLES |= {f"fp8{name}": name for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")}


def migraphx_rows(name):
    rows = list(csv.DictReader(data(f"migraphx/{name}.csv").read_text().splitlines()))
    assert len(rows) >= 16
    return np.array([int(row["bits_hex"], 16) for row in rows]), np.array([row["value"] for row in rows], np.float32)


@pytest.mark.parametrize(("name", "fmt"), TABLES.items())
def test_migraphx_values(name, fmt):
    codes, values = migraphx_rows(f"{name}_lut")
    np.testing.assert_array_equal(sf.decode(codes, fmt), values)
    np.testing.assert_array_equal([sf.decode(code, fmt) for code in codes], values)
    numbers = ~np.isnan(values) & (values != 0)  # the tables do not spell the sign of every zero
    assert np.array_equal(sf.encode(values[numbers], fmt), codes[numbers])


@pytest.mark.parametrize(("name", "fmt"), [item for item in TABLES.items() if item[0].startswith("fp")])
def test_migraphx_casts(name, fmt):
    codes, values = migraphx_rows(f"{name}_encode")
    assert np.array_equal(sf.encode(values, fmt, policy="migraphx"), codes)
    assert [sf.encode(value, fmt, policy="migraphx") for value in values] == codes.tolist()


def test_parse_number_fxx():
    files = [file for file in data("parse-number-fxx").glob("*.txt") if file.stem not in ("LICENSE", "SOURCE")]
    *columns, texts = zip(*(line.split() for file in files for line in file.read_text().splitlines()), strict=True)
    assert len(texts) == 20_419
    for fmt, column in zip(("f16", "f32", "f64"), columns, strict=True):
        assert sf.encode(texts, fmt).tolist() == [int(code, 16) for code in column]


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: np.array([x])], ids=["exact", "kernels"])
def test_hard_cases(wrap):
    rows = hard_cases("convert", "parse", "fma", "mul", "div", "abs", "to_int")
    assert len(rows) == 49
    for row in rows:
        operation, fmt, to = row["op"], row["in_format"], row["out_format"]
        operands = [wrap(text if operation == "parse" else int(text, 16)) for text in row["inputs"]]
        for tininess, key in (("after", "flags"), ("before", "flags_tininess_before")):
            options = {"rounding": row["rounding"], "saturate": row["saturate"], "tininess": tininess, "flags": True}
            if operation == "parse" or find_integer(fmt):
                outcome = sf.encode(*operands, to, **options)
            else:
                outcome = call(operation, operands, fmt, to, **options)
            code, flags = (int(np.ravel(x)[0]) for x in outcome)
            if row.get("expected_nan"):
                assert np.isnan(sf.decode(code, to)), row
            else:
                assert code % 2 ** (find_integer(to) or sf.get_format(to)).bits == int(row["expected"], 16), row
            if key in row:
                assert flags == sum(sf.Flags[name.upper()] for name in row[key]), row
