"""Against oneDNN on the CPU: bit for bit with its reference code, and within the bound for what it picks by default."""

import numpy as np
import pytest

import softfloat as sf
from softfloat import ops
from tests.ops.cases import INT8, INT32, UINT8, assert_same_bits, assert_within_bound, pooling, tensor

pytestmark = pytest.mark.slow

f32, f16, bf16 = sf.float32, sf.float16, sf.bfloat16
FLOATS = [f32, f16, bf16]
PAIRS = [(kind, kind) for kind in (*FLOATS, INT8, UINT8)] + [(INT8, UINT8), (UINT8, INT8), (INT8, f32), (f32, INT8)]
AVERAGES = {"include_pad": True, "exclude_pad": False}


def random_post_ops(rng, shape):
    def operand():
        return tensor(rng, f32, [size if rng.random() < 0.5 else 1 for size in shape], 3.0)

    choices = [("leaky_relu", 0.3), ("leaky_relu", 0.0), ("linear", 1.7, -0.3), ("clip", -0.4, 90.0), "abs", "square"]
    choices += [(name, operand()) for name in ("add", "sub", "mul", "div", "min", "max")]
    return [choices[index] for index in rng.integers(0, len(choices), rng.integers(0, 4))]


@pytest.mark.parametrize(("kind", "to"), [*PAIRS, (INT32, INT32)], ids=str)
def test_pooling_forward(dnnl, kind, to):
    rng = np.random.default_rng(1)
    for _ in range(30):
        shape, geometry = pooling(rng)
        x = tensor(rng, kind, shape, 1.0 if to == kind else 40.0)
        output = {"y": (to, ops.max_pool(x, **geometry).shape)}
        chain = [] if kind == INT32 else random_post_ops(rng, output["y"][1])  # int32 saturates elsewhere
        options = {**geometry, "to": to, "compute": f32, "post_ops": chain}
        for algorithm, include in AVERAGES.items():
            theirs = dnnl.pool("ref", algorithm, {"x": x}, output, geometry, chain)["y"]
            assert_same_bits(ops.avg_pool(x, count_include_pad=include, **options), theirs, options)
        if to == kind:
            theirs = dnnl.pool("ref", "max_pool", {"x": x}, output, geometry, chain)["y"]
            assert_same_bits(ops.max_pool(x, **options), theirs, options)
        else:
            theirs = dnnl.pool("ref", "max_pool", {"x": x}, output, geometry)["y"]
            assert_same_bits(ops.max_pool(x, to=to, **geometry), theirs, options)


@pytest.mark.parametrize("fmt", FLOATS, ids=str)
def test_pooling_workspace_and_backward(dnnl, fmt):
    rng = np.random.default_rng(2)
    for case in range(40):
        shape, geometry = pooling(rng)
        specials = rng.choice([-np.inf, np.inf, np.nan, -0.0, 0.0, -1.0, 1.0, fmt.min], shape)
        x = fmt(specials) if case % 2 and fmt is f32 else tensor(rng, fmt, shape)
        y, workspace = ops.max_pool(x, return_workspace=True, **geometry)
        theirs = dnnl.pool("ref", "max_pool", {"x": x}, {"y": (fmt, y.shape), "workspace": (UINT8, y.shape)}, geometry)
        assert_same_bits(y, theirs["y"], geometry)
        assert_same_bits(workspace, theirs["workspace"], geometry)

        dy, output = tensor(rng, fmt, y.shape), {"dx": (fmt, shape)}
        theirs = dnnl.pool("ref", "max_pool", {"dy": dy, "workspace": workspace}, output, geometry)["dx"]
        assert_same_bits(ops.max_pool_backward(dy, workspace, shape, **geometry), theirs, geometry)
        for algorithm, include in AVERAGES.items():
            theirs = dnnl.pool("ref", algorithm, {"dy": dy}, output, geometry)["dx"]
            assert_same_bits(ops.avg_pool_backward(dy, shape, count_include_pad=include, **geometry), theirs, geometry)


@pytest.mark.parametrize(("taps", "index_type"), [(255, UINT8), (256, INT32), (300, INT32)])
def test_workspace_type(dnnl, taps, index_type):
    x, geometry = f32(np.arange(310.0).reshape(1, 1, -1)), {"kernel": [taps], "stride": [5], "dilation": [1]}
    y, workspace = ops.max_pool(x, return_workspace=True, **geometry)
    outputs = {"y": (f32, y.shape), "workspace": (index_type, y.shape)}
    theirs = dnnl.pool("ref", "max_pool", {"x": x}, outputs, {**geometry, "padding": [(0, 0)]})
    assert_same_bits(workspace, theirs["workspace"])


@pytest.mark.parametrize("fmt", FLOATS, ids=str)
def test_default_pooling_is_within_the_bound(dnnl, fmt):
    rng = np.random.default_rng(3)
    for _ in range(15):
        shape, geometry = pooling(rng, dense=True)
        x = tensor(rng, fmt, shape)
        for algorithm, include in AVERAGES.items():
            y, trace = ops.avg_pool(x, count_include_pad=include, trace=True, **geometry)
            assert_within_bound(trace, dnnl.pool("default", algorithm, {"x": x}, {"y": (fmt, y.shape)}, geometry)["y"])
            dy = tensor(rng, fmt, y.shape)
            _, trace = ops.avg_pool_backward(dy, shape, count_include_pad=include, trace=True, **geometry)
            assert_within_bound(
                trace, dnnl.pool("default", algorithm, {"dy": dy}, {"dx": (fmt, shape)}, geometry)["dx"]
            )


def test_pooling_departures(dnnl):
    """oneDNN starts its search from the lowest value of the destination, and saturates int32 at a float32."""
    geometry = {"kernel": [1], "stride": [1], "dilation": [1], "padding": [(0, 0)]}
    x, chain = f32([[[-1000]]]), [("linear", 0.125, 0)]
    assert dnnl.pool("ref", "max_pool", {"x": x}, {"y": (INT8, x.shape)}, geometry, chain)["y"].item() == -16
    assert ops.max_pool(x, 1, post_ops=chain, to=INT8).item() == -125
    x = np.full((1, 1, 1), 2**31 - 1, INT32)
    assert dnnl.pool("ref", "max_pool", {"x": x}, {"y": (INT32, x.shape)}, geometry)["y"].item() == 2**31 - 128
    assert ops.max_pool(x, 1).item() == 2**31 - 1


def normalization(rng, kind, weights=f32):
    shape = (*rng.integers(1, 4, rng.integers(1, 5)).tolist(), int(rng.choice([1, 2, 7, 16, 33, 100])))
    scale, shift = (tensor(rng, weights, shape[-1:]) if rng.random() < 0.8 else None for _ in range(2))
    return tensor(rng, kind, shape, 2.0, rng.normal()), scale, shift, float(rng.choice([1e-5, 1e-3, 0.5]))


def statistics_of(x, rms):
    return dict.fromkeys(("variance",) if rms else ("mean", "variance"), (f32, x.shape[:-1]))


@pytest.mark.parametrize("rms", [False, True])
@pytest.mark.parametrize(("kind", "to"), [*PAIRS, (bf16, f32), (f16, UINT8)], ids=str)
def test_normalization_forward(dnnl, kind, to, rms):
    rng, function = np.random.default_rng(4), ops.rms_norm if rms else ops.layer_norm
    for case in range(20):
        x, scale, shift, eps = normalization(rng, kind, FLOATS[case % 3])
        chain, statistics = random_post_ops(rng, x.shape), statistics_of(x, rms)
        is_quantized = not (isinstance(kind, sf.Format) and isinstance(to, sf.Format))
        scales = {"src_scale": f32(rng.uniform(1, 9)), "dst_scale": f32(rng.uniform(0.03, 1))} if is_quantized else {}
        inputs, output = {"x": x, "scale": scale, "shift": shift, **scales}, {"y": (to, x.shape)}

        ours = function(**inputs, eps=eps, post_ops=chain, to=to, return_statistics=True)
        theirs = dnnl.norm("ref", inputs, output | statistics, eps, rms, post_ops=chain)
        for got, (name, expected) in zip(ours, theirs.items(), strict=True):
            assert_same_bits(got, expected, (name, chain))

        inputs |= {name: abs(tensor(rng, *entry)) for name, entry in statistics.items()}
        theirs = dnnl.norm("ref", inputs, output, eps, rms, given=True, post_ops=chain)["y"]
        assert_same_bits(function(**inputs, eps=eps, post_ops=chain, to=to), theirs, chain)


def backward(dnnl, implementation, rng, fmt, rms, given, weights=f32):
    """Our trace and oneDNN's gradients, both from the statistics of our forward pass."""
    x, _, _, eps = normalization(rng, fmt)
    _, *saved = (ops.rms_norm if rms else ops.layer_norm)(x, eps=eps, return_statistics=True)
    inputs = {"dy": tensor(rng, fmt, x.shape), "x": x, "scale": tensor(rng, weights, x.shape[-1:])}
    inputs |= dict(zip(statistics_of(x, rms), saved, strict=True))
    outputs = {"dx": (fmt, x.shape), "dscale": (weights, x.shape[-1:]), "dshift": (weights, x.shape[-1:])}
    function = ops.rms_norm_backward if rms else ops.layer_norm_backward
    *_, trace = function(**inputs, eps=eps, constant_statistics=given, trace=True)
    return trace, dnnl.norm(implementation, inputs, outputs, eps, rms, given)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("rms", [False, True])
@pytest.mark.parametrize("fmt", FLOATS, ids=str)
def test_normalization_backward(dnnl, fmt, rms, given):
    rng = np.random.default_rng(5)
    for case in range(20):
        trace, theirs = backward(dnnl, "ref", rng, fmt, rms, given, FLOATS[case % 3])
        for name in ("dscale", "dshift") if rms and not given else theirs:
            assert_same_bits(trace[name], theirs[name], name)


def test_onednn_rms_backward_is_not_the_gradient(dnnl):
    x, dy, variance = f32([[1, 2, 3, 4]]), f32([[1, 0, 0, 0]]), f32([7.5])
    inputs, outputs = {"dy": dy, "x": x, "variance": variance}, {"dx": (f32, x.shape), "dshift": (f32, (4,))}
    theirs = dnnl.norm("ref", inputs, outputs, 0, rms=True)["dx"]
    np.testing.assert_allclose(np.asarray(theirs), [[0.2617, -0.1156, -0.1278, -0.1400]], atol=5e-5)
    ours = ops.rms_norm_backward(dy, x, eps=0)[0]
    np.testing.assert_allclose(np.asarray(ours), [[0.3530, -0.0243, -0.0365, -0.0487]], atol=5e-5)
    assert_same_bits(ops.layer_norm_backward(dy, x, eps=0, mean=[0], variance=variance)[0], theirs)


@pytest.mark.parametrize("fmt", FLOATS, ids=str)
def test_default_normalization_is_within_the_bound(dnnl, fmt):
    rng = np.random.default_rng(6)
    for case in range(16):
        x, scale, shift, eps = normalization(rng, fmt)
        rms, inputs = bool(case % 2), {"x": x, "scale": scale, "shift": shift}
        _, trace = (ops.rms_norm if rms else ops.layer_norm)(**inputs, eps=eps, trace=True)
        theirs = dnnl.norm("default", inputs, {"y": (fmt, x.shape)} | statistics_of(x, rms), eps, rms)
        for name, got in theirs.items():
            assert_within_bound(trace, got, None if name == "y" else name)
        trace, theirs = backward(dnnl, "default", rng, fmt, False, bool(case % 2))
        for name, got in theirs.items():
            assert_within_bound(trace, got, name)


@pytest.mark.parametrize(("implementation", "function_ulps"), [("ref", 1), ("default", 4)])
@pytest.mark.parametrize("fmt", FLOATS, ids=str)
def test_softmax_is_within_the_bound(dnnl, fmt, implementation, function_ulps):
    """Not bit for bit: oneDNN's exponential is not correctly rounded."""
    rng = np.random.default_rng(7)
    for axis in range(3):
        x = tensor(rng, fmt, (5, 7, 20), 3.0)
        theirs = dnnl.run("softmax", implementation, {"x": x}, {"y": (fmt, x.shape)}, axis)["y"]
        assert_within_bound(ops.softmax(x, axis, trace=True)[1], theirs, function_ulps=function_ulps)
