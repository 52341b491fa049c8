"""Layout 1 of each file type, the safety of writing, and the command."""

import hashlib
import io
import json
import os
import stat
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from softfloat import tables
from softfloat._cli import app
from softfloat.tables._files import write_whole
from softfloat.tables._table import FILE_TYPES
from tests.support import ROOT

# An unsigned format of two bits: 0, 1, 2 and NaN.
TINY = "fn_ue2m0"
ABOUT = ["softfloat reference table", "layout: 1", "table: values", "formats: fn_ue2m0", "rows: 4", "complete: True"]
SLASHES, HASHES = ("".join(f"{marker} {line}\n" for line in ABOUT) for marker in ("//", "#"))
LAYOUT_1 = {
    "csv": "code,value\n0x0,0.0\n0x1,1.0\n0x2,2.0\n0x3,nan\n",
    "json": """{
  "layout": 1,
  "table": "values",
  "formats": ["fn_ue2m0"],
  "rows": 4,
  "complete": true,
  "columns": ["code", "value"],
  "data": [
    ["0x0", "0.0"],
    ["0x1", "1.0"],
    ["0x2", "2.0"],
    ["0x3", "nan"]
  ]
}
""",
    "markdown": "\n".join(["<!--", *ABOUT, "-->"])
    + "\n\n| code | value |\n|---|---|\n| 0x0 | 0.0 |\n| 0x1 | 1.0 |\n| 0x2 | 2.0 |\n| 0x3 | nan |\n",
    "c": SLASHES
    + """#ifndef SOFTFLOAT_t_H
#define SOFTFLOAT_t_H

#include <math.h>
#include <stdint.h>

#define t_ROWS 4

static const float t_value[t_ROWS] = {
    0x0p+0f,
    0x1p+0f,
    0x1p+1f,
    NAN,
};

#endif
""",
    "cpp": SLASHES
    + """#ifndef SOFTFLOAT_t_HPP
#define SOFTFLOAT_t_HPP

#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <tuple>

inline const std::map<std::uint8_t, float>& t()
{
    static const std::map<std::uint8_t, float> table = {
        {0x0, 0x0p+0f},
        {0x1, 0x1p+0f},
        {0x2, 0x1p+1f},
        {0x3, std::numeric_limits<float>::quiet_NaN()},
    };
    return table;
}

#endif
""",
    "rust": SLASHES
    + """
#[allow(dead_code, clippy::all)]
#[rustfmt::skip]
pub static T_VALUE: [f32; 4] = [
    0.0,
    1.0,
    2.0,
    f32::NAN,
];
""",
    "python": HASHES + '\nt_value = (\n    0.0,\n    1.0,\n    2.0,\n    float("nan"),\n)\n',
    "verilog": SLASHES + "// reg [31:0] t [0:3];\n// [31:0] value, as a float32 code\n"
    "00000000\n3F800000\n40000000\n7FC00000\n",
    "npy": b"\x93NUMPY\x01\x00\x76\x00"
    + b"{'descr': [('code', '|u1'), ('value', '<f8')], 'fortran_order': False, 'shape': (4,), }".ljust(117)
    + b"\n"
    + bytes.fromhex("00 0000000000000000  01 000000000000f03f  02 0000000000000040  03 000000000000f87f"),
}


@pytest.mark.parametrize("file_type", FILE_TYPES)
def test_layout_1(file_type):
    assert tables.values(TINY).render(file_type, name="t") == LAYOUT_1[file_type]


def test_layout_1_of_results():
    table = tables.function("exp2", TINY)
    assert table.render() == (
        "a,result,flags,a_value,result_value\n0x0,0x1,0,0.0,1.0\n0x1,0x2,0,1.0,2.0\n0x2,0x3,5,2.0,nan\n0x3,0x3,0,nan,nan\n"
    )
    assert table.render("verilog").splitlines()[2:] == [
        *["// table: function", "// formats: fn_ue2m0", "// function: exp2", "// to: fn_ue2m0"],
        "// policy: rounding=nearest_even saturate=False tininess=after flush_inputs=False",
        "// policy: flush_outputs=False overflow=ieee nan_propagation=first default_nan=positive",
        "// policy: nan_substitute=None negative_to_unsigned=nan scale_range=smallest divide_by_zero=infinity",
        *[
            "// rows: 4",
            "// complete: True",
            "// reg [11:0] fn_ue2m0_exp2 [0:3];",
            "// [11:4] flags",
            "// [3:0] result",
        ],
        *["00_1", "00_2", "05_3", "00_3"],
    ]


def test_a_seed_keeps_its_sample():
    """The documented stream, written out: SHAKE128 of "seed operand index", whose low 32 bits are an even draw."""
    draws = {int.from_bytes(hashlib.shake_128(f"7 0 {index}".encode()).digest(5)[1:], "big") for index in (0, 2, 4)}
    assert draws <= set(tables.values("f32", sample=12, seed=7)["code"].tolist())


@pytest.mark.parametrize("fmt", ["e4m3fn", "f64", "f128"])
def test_json_and_npy_read_back(fmt):
    table = tables.operation("mul", fmt, sample=50, seed=2)
    document, records = json.loads(table.render("json")), np.load(io.BytesIO(table.render("npy")), allow_pickle=False)
    assert document["seed"] == 2 and document["columns"] == list(records.dtype.names) == list(table.columns)
    assert [",".join(map(str, row)) for row in document["data"]] == table.render("csv").splitlines()[1:]
    assert [int(row[2], 16) for row in document["data"]] == table["result"].tolist()
    if fmt == "f128":
        assert [[row[2], row[-1]] for row in document["data"]] == [[r[2].decode(), r[-1].decode()] for r in records]
    else:
        assert np.array_equal([float(row[-1]) for row in document["data"]], records["result_value"], equal_nan=True)
        assert np.array_equal(records["result"], table["result"])


@pytest.mark.parametrize(
    "name", ["", "a b", "9lives", "x;system(0)", "a\n", "a*/", "é", "a__b", "_A", "int", "lambda", "main", "a" * 201]
)
def test_a_bad_symbol_name_is_refused_and_nothing_is_written(name, tmp_path):
    with pytest.raises(ValueError, match="symbol name"):
        tables.values(TINY).write(tmp_path / "t.h", name=name)
    assert list(tmp_path.iterdir()) == []


def test_only_canonical_names_reach_a_file():
    text = tables.conversion(" E2M1\n", "E3M2B-1", policy="X86", rounding="RTZ").render("c")
    assert "float4_e2m1fn_to_e3m2bn1_result[" in text and "E2M1" not in text and "X86" not in text


def test_choosing_columns():
    table = tables.function("exp2", TINY)
    assert table.render(columns=["flags", "a"]).startswith("flags,a\n0,0x0\n")
    assert "std::map<std::uint8_t, float>" in table.render("cpp", columns="result_value")
    for file_type, columns in [("csv", ["resutl"]), ("csv", []), ("csv", ["a", "a"]), ("cpp", ["a"])]:
        with pytest.raises(ValueError, match="column"):
            table.render(file_type, columns=columns)
    with pytest.raises(ValueError, match="is text"):
        tables.limits("f16").render("verilog", columns=["name"])


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(error, tmp_path):
    def pieces():
        yield b"new" * 100000
        raise error

    (file := tmp_path / "t.csv").write_text("old")
    for path in (file, tmp_path / "other.csv"):
        with pytest.raises(type(error)):
            write_whole(path, pieces())
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="links, pipes and modes")
def test_links_permissions_and_pipes_survive(tmp_path):
    real, link, pipe = (tmp_path / name for name in ("real", "link.csv", "pipe.csv"))
    real.touch(0o640)
    link.symlink_to(real)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        for path in (link, pipe):
            tables.values(TINY).write(path)
        assert reader.read() == real.read_text() == LAYOUT_1["csv"]
    assert link.is_symlink() and pipe.is_fifo() and stat.S_IMODE(real.stat().st_mode) == 0o640


def test_the_suffix_chooses_the_file_type(tmp_path):
    for suffix, file_type in {"H": "c", "hpp": "cpp", "md": "markdown", "rs": "rust", "hex": "verilog"}.items():
        tables.values(TINY).write(tmp_path / f"t.{suffix}", name="t")
        assert (tmp_path / f"t.{suffix}").read_bytes() == LAYOUT_1[file_type].encode()
    with pytest.raises(ValueError, match="names no file type"):
        tables.values(TINY).write(tmp_path / "t.txt")
    with pytest.raises(FileNotFoundError, match=r"absent.t\.csv"):
        tables.values(TINY).write(tmp_path / "absent" / "t.csv")


def invoke(line):
    return CliRunner().invoke(app, ["table", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "content"),
    [
        (TINY, lambda: LAYOUT_1["csv"]),
        (f"{TINY} --as c --name t -o -", lambda: LAYOUT_1["c"]),
        ("f32 --sample 9 --seed 5", lambda: tables.values("f32", sample=9, seed=5).render()),
        ("f16 --limits --all-ones-nan", lambda: tables.limits("f16", all_ones_nan=True).render()),
        ("e5m2 --to e4m3fn --saturate", lambda: tables.conversion("e5m2", "e4m3fn", saturate=True).render()),
        (
            "e2m1 --boundaries --from f16 -r rtz",
            lambda: tables.boundaries("e2m1", source="f16", rounding="rtz").render(),
        ),
        ("e2m1,e3m2 --operation sub --to f16", lambda: tables.operation("sub", ("e2m1", "e3m2"), to="f16").render()),
        (
            "e5m2 --function erf --columns flags,a",
            lambda: tables.function("erf", "e5m2").render(columns=["flags", "a"]),
        ),
    ],
)
def test_the_command_writes_what_the_library_renders(line, content):
    assert invoke(line).stdout == content()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("e5m2 --rounding rtz", "a policy does not apply"),
        ("e5m2 --function exp --operation add", "--operation does not apply to --function"),
        ("e5m2 --limits --sample 3", "--sample does not apply"),
        ("e5m2 --from f16", "goes with --boundaries"),
        ("e5m2 --to f16 --set seed=3", "--seed choose"),
        ("e5m2 --as pyton", "did you mean 'python'"),
    ],
)
def test_the_command_refuses_what_would_have_no_effect(line, message):
    with pytest.raises(ValueError, match=message):
        invoke(line)


def test_the_real_command(tmp_path):
    def run(line, **environment):
        command = [sys.executable, "-m", "softfloat", "table", *line.split()]
        return subprocess.run(command, cwd=ROOT, capture_output=True, env={**os.environ, **environment})

    line = "f32 --operation add --sample 300 --as npy"
    piped, written = run(line, PYTHONHASHSEED="1"), run(f"{line} -o {tmp_path / 't'}", PYTHONHASHSEED="2")
    assert piped.stdout == (tmp_path / "t").read_bytes() == tables.operation("add", "f32", sample=300).render("npy")
    assert (written.returncode, written.stdout, written.stderr) == (0, b"", b"")
    refused = run("f32")
    assert (refused.returncode, refused.stdout) == (2, b"") and b"4,294,967,296 rows" in refused.stderr
