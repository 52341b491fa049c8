"""Quantisation of 2^22 float32 values into block formats."""

import numpy as np
import torch
from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor

from softfloat import blocks
from tests.benchmarks.harness import Row


def rows():
    torch.set_num_threads(1)
    values = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    tensor, count = torch.from_numpy(values), values.size

    def ours(name, **options):
        return lambda: blocks.quantize(values, name, **options).pack()

    def their_mx(element):
        return lambda: mx_tensor.to_mx(tensor, element, 32)

    def their_nvfp4():
        return nvfp4_tensor.nvfp4_quantize(tensor, 16, nvfp4_tensor.per_tensor_amax_to_scale(tensor.abs().max()))

    yield Row("quantize and pack mxfp4", ours("mxfp4"), "torchao", their_mx(torch.float4_e2m1fn_x2), count, 3)
    yield Row("quantize and pack mxfp8_e4m3", ours("mxfp8_e4m3"), "torchao", their_mx(torch.float8_e4m3fn), count)
    yield Row("quantize and pack nvfp4", ours("nvfp4"), "torchao", their_nvfp4, count)
    one, two = (lambda threads=threads: blocks.quantize(values, "mxfp4", threads=threads) for threads in (1, 2))
    yield Row("quantize mxfp4, 2 threads", two, "1 thread", one, count, 1.7)
    large = np.tile(values, (2, 2))
    one, two = (lambda threads=threads: blocks.quantize(large, "mxfp4", threads=threads) for threads in (1, 2))
    yield Row("the same on 2^24 values", two, "1 thread", one, large.size, 1.7)
