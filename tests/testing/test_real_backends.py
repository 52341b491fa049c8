"""What the tools say about real libraries, at the versions of the `peers` extra."""

import numpy as np
import pytest

import softfloat as sf
from softfloat.testing import assert_conforms, check, identify

pytestmark = pytest.mark.slow


def test_torch_saturates_e4m3fn_and_rounds_float64_twice():
    torch = pytest.importorskip("torch")
    found = identify(lambda x: x.to(torch.float8_e4m3fn), "f32", "e4m3fn", typed="torch")
    assert (found.policy.saturate, found.policy.rounding, found.via) == (True, "nearest_even", None)
    assert "torch" in found.presets
    assert "ml_dtypes" not in found.presets
    for dtype in (torch.float8_e4m3fn, torch.float16, torch.bfloat16):
        found = identify(lambda x, dtype=dtype: x.to(dtype), "f64", dtype, typed="torch")
        assert (found.consistent, found.via) == (True, sf.float32)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn"])
def test_ml_dtypes_rounds_once_and_is_its_preset(name):
    dtype = getattr(pytest.importorskip("ml_dtypes"), name)
    found = identify(lambda x: x.astype(dtype), "f64", dtype, typed=True)
    assert (found.via, "ml_dtypes" in found.presets) == (None, True)
    assert_conforms(lambda x: x.astype(dtype), "convert", "f32", to=dtype, typed=True, policy="ml_dtypes")


def test_apytypes_gives_zero_for_a_subnormal_that_rounds_up_to_normal():
    apytypes = pytest.importorskip("apytypes")

    def cast(codes):
        # By value: the carry stays in the mantissa field, where to_bits() happens to put it right.
        return apytypes.APyFloatArray.from_bits(codes.tolist(), 8, 23).cast(5, 10).to_numpy().astype(np.float16)

    report = check(cast, "convert", "f32", to="f16")
    assert "flushed subnormal" in report.causes
    assert "got 0x0000 (0.0)" in str(report)
    assert "expected 0x0400 (6.103515625e-05)" in str(report)


@pytest.mark.parametrize(("operation", "name"), [("fma", "mul_add"), ("remainder", "rem"), ("div", "div")])
def test_berkeley_softfloat_raises_no_alarm(operation, name):
    berkeley = pytest.importorskip("softfloatpy")
    berkeley.set_rounding_mode(berkeley.RoundingMode.NEAR_EVEN)
    berkeley.set_tininess_mode(berkeley.TininessMode.AFTER_ROUNDING)

    def one(*codes):
        berkeley.set_exception_flags(0)
        result = getattr(berkeley, f"f32_{name}")(*(berkeley.Float32.from_bytes(c.to_bytes(4, "big")) for c in codes))
        return int.from_bytes(result.to_bytes(), "big"), berkeley.get_exception_flags()

    def backend(*columns):
        return tuple(np.array(list(map(one, *(column.tolist() for column in columns)))).T)

    assert assert_conforms(backend, operation, "f32", flags=True).checked > 50_000
