"""Correctly rounded functions, against NumPy's float64 ones, which are not correctly rounded."""

import numpy as np

import softfloat as sf
from tests.benchmarks.harness import Row

COUNT = 10**6


def row(name, fmt, x, peer, note="", target=None):
    codes = sf.encode(x, fmt)
    values = sf.decode(codes, fmt)
    label, peer_name = f"{name} of {fmt}{note}", f"NumPy float64 {peer.__name__}"
    return Row(label, lambda: sf.evaluate(name, codes, fmt), peer_name, lambda: peer(values), len(x), target)


def rows():
    rng = np.random.default_rng(0)
    x = rng.normal(scale=5, size=COUNT)
    yield row("exp", sf.float32, x, np.exp, target=1 / 30)
    yield row("exp", sf.float32, np.where(rng.random(COUNT) < 0.5, -np.inf, -abs(x)), np.exp, ", half -inf", 1 / 30)
    yield row("exp", sf.bfloat16, x, np.exp)
    yield row("log", sf.float32, abs(x), np.log)
    yield row("tanh", sf.float32, x, np.tanh)
    yield row("gelu", sf.float32, x, np.tanh)
    yield row("exp", sf.float64, x[:2000], np.exp)
