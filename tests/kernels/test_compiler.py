"""What is compiled, and the disk cache."""

import os
import re
import shutil
import subprocess
import sys

import numba
import pytest

from softfloat._core.request import OPERATIONS
from softfloat._kernels import compiler, loops
from softfloat._kernels.lowering import Variant
from tests.support import ROOT, run_python

FLOATING = re.compile(
    r"\b(half|bfloat|float|double|x86_fp80|fp128|f(add|sub|mul|div|rem|neg|cmp)|[su]itofp|fpto[su]i)\b"
)
CAST = "import numpy, softfloat as sf; print(sf.encode(numpy.float32([1.1875]), 'e4m3fn')[0])"
VARIANTS = [
    pytest.param(
        Variant(name, bits, arity + (name == "scalb"), bits == 64, bits == 128),
        id=f"{name}-{bits}",
        marks=[pytest.mark.slow] * (bits != 32 or name not in ("narrow", "fma")),
    )
    for name, arity in [
        *((name, x.arity) for name, x in OPERATIONS.items()),
        ("from_integer", 1),
        ("narrow", 1),
        ("narrow_with_flags", 1),
    ]
    for bits in (32, 64, 128)
]


def floating_point_in(dispatcher):
    return set(FLOATING.findall(dispatcher.inspect_llvm(dispatcher.signatures[0])))


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_floating_point_instruction(variant):
    arguments = variant.operands + variant.stochastic + 3
    assert not floating_point_in(compiler.build(loops.elementwise, variant, arguments, arguments, cache=False))


@pytest.mark.slow
def test_no_floating_point_instruction_in_the_other_kernels():
    script = """
import numpy as np, softfloat as sf
from tests.kernels.test_compiler import compiler, floating_point_in
build, sources = compiler.build, set()
def checked(source, *arguments, cache):
    dispatcher = build(source, *arguments, cache=False)
    assert not floating_point_in(dispatcher), source
    sources.add(source.__name__)
    return dispatcher
compiler.build = checked
codes = np.ones((16, 16), np.uint16)
for name in ("exact", "sequential", "pairwise", "hopper", "cdna3"):
    sf.matmul(codes, codes, "f16", "f32", accumulate=name)
sf.decode(sf.encode(np.ones(1 << 16, np.float32), "e5m2"), "e5m2")
sf.blocks.quantize(np.ones((64, 64), np.float32), "mxfp4").pack()
print(*sources)
"""
    assert {"exact_sum", "ordered_sum", "unit_sum", "look_up", "specialised"} < set(run_python(script).split())


def test_the_search_for_floating_point_finds_a_planted_case():
    assert floating_point_in(numba.njit("uint64(uint64, int64)")(lambda a, b: max(a, b)))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A folder with a copy of the package, whose cache is empty."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    shutil.copytree(ROOT / "softfloat", tmp_path / "softfloat", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_the_cache_is_used_and_an_edited_callee_is_never_stale(install):
    def cached():
        return {file: file.stat().st_mtime_ns for file in install.rglob("*.nbc")}

    assert run_python(CAST, install) == "58"
    first = cached()
    assert len(first) == 1  # the first call compiles only what it needs
    assert run_python(CAST + "; sf.encode(numpy.float32([1]), 'e6m3fnuz', rounding='rup')", install) == "58"
    assert cached() == first  # and a new format or mode compiles nothing

    rounder = install / "softfloat" / "_kernels" / "rounder.py"
    rounder.write_text(rounder.read_text().replace("mode.parity_bit != 0", "mode.parity_bit == 0 "))
    assert run_python(CAST, install) == "57"
    assert len(cached()) == 1
    assert not cached().keys() & first.keys()


def test_an_install_without_any_writable_cache(install):
    # A file in the way stops root too, which missing write permission would not.
    (install / "softfloat" / "_kernels" / "__pycache__").touch()
    (install / "home").touch()
    assert run_python(CAST, install, HOME=str(install / "home"), XDG_CACHE_HOME=str(install / "home")) == "58"
    assert not list(install.rglob("*.nbc"))


def test_processes_racing_on_an_empty_cache_and_then_a_damaged_one(install):
    racers = [
        subprocess.Popen([sys.executable, "-c", CAST], cwd=install, stdout=subprocess.PIPE, text=True) for _ in range(3)
    ]
    assert [racer.communicate()[0] for racer in racers] == ["58\n"] * 3
    for file in install.rglob("*.nbc"):
        os.truncate(file, 100)
    assert run_python(CAST, install) == "58"


def test_numba_disable_jit_changes_nothing(install):
    assert run_python(CAST, install, NUMBA_DISABLE_JIT="1") == "58"
