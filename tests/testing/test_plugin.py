"""The plugin, as pytest loads it from the installed package."""

import subprocess
import sys

import numpy as np
import pytest

import softfloat as sf
from softfloat._pytest_plugin import pytest_assertrepr_compare as explain

SUITE = """
import sys
import softfloat as sf

def test_start(pytestconfig):
    assert pytestconfig.pluginmanager.hasplugin("softfloat")
    assert "numba" not in sys.modules

def test_values():
    assert sf.bfloat16(1) == sf.bfloat16(1.0234375)

def test_still_no_numba():
    assert "numba" not in sys.modules

def test_report():
    report = sf.testing.check(lambda a: a >> 16, "convert", "f32", to="bf16", cases=[0x3F80C000])
    assert report.ok
"""


def test_a_suite_elsewhere(tmp_path):
    (tmp_path / "test_elsewhere.py").write_text(SUITE)
    output = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 failed, 2 passed" in output
    assert "bfloat16 0x3F83 = 0 01111111 0000011" in output
    assert "3 ulp apart" in output
    assert "got 0x3F80 (1.0)  expected 0x3F81 (1.0078125)" in output


def test_what_is_explained():
    assert explain("==", np.float16(0.1), 0.1)[0] == "float16(0.0999755859375) == float64(0x1.999999999999ap-4)"
    assert "unordered" in explain("<", sf.float16("nan"), sf.float16(1))[-1]
    assert "index [1]" in "".join(explain("==", np.array([1, 2], "f2"), np.array([1, 3], "f2")))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (1.0, 2.0),
        (1, 2),
        ("a", "b"),
        (np.float16(1), None),
        (np.ones(2, "f2"), np.ones(3, "f2")),
        (np.ones(1, "c8"), 1.0),
    ],
)
def test_the_rest_is_left_to_pytest(left, right):
    assert explain("==", left, right) is None
