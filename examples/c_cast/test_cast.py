"""A test suite for the casts in cast.c."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

from softfloat import testing


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("build") / "cast.so"
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-o", built, Path(__file__).with_name("cast.c")], check=True)
    return ctypes.CDLL(built)


def on_arrays(function):
    function.argtypes = [np.ctypeslib.ndpointer(np.uint32), np.ctypeslib.ndpointer(np.uint16), ctypes.c_size_t]

    def cast(codes):
        results = np.empty(len(codes), np.uint16)
        function(codes, results, len(codes))
        return results

    return cast


def test_the_cast_is_right_down_to_nan_payloads(library):
    testing.assert_conforms(on_arrays(library.to_bfloat16), "convert", "f32", to="bf16", payloads=True)


def test_the_short_cut_is_wrong_for_nans_alone(library):
    report = testing.check(on_arrays(library.to_bfloat16_unchecked), "convert", "f32", to="bf16")
    assert list(report.causes) == ["NaN"]
