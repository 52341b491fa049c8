"""Our side of an exhaustive cast sweep (inputs, expected results, comparison) against ml_dtypes' cast alone."""

import functools

import ml_dtypes
import numpy as np

from softfloat.testing import check
from softfloat.testing._selection import CHUNK
from tests.benchmarks.harness import Row

SHARDS = 64
# From 2**-7 to 2, and from 2**121 through the NaNs: the second has twice its share of the inputs that take longest.
SPANS = {"around 1": 15, "top of the range": 31}


def rows():
    for name in ("float8_e4m3fn", "float8_e5m2", "bfloat16"):
        dtype = getattr(ml_dtypes, name)
        for span, shard in SPANS.items():
            yield _row(name, dtype, span, shard)


def _row(name, dtype, span, shard):
    count = 2**32 // SHARDS
    starts = range(shard * count, (shard + 1) * count, CHUNK)
    with np.errstate(all="ignore"):
        inputs = [np.arange(CHUNK, dtype=np.uint32) + np.uint32(start) for start in starts[::16]]
        # A backend that costs nothing: it hands back results that were made beforehand.
        made = {at: (np.arange(CHUNK, dtype=np.uint32) + np.uint32(at)).view("f4").astype(dtype) for at in starts}
    options = {"to": dtype, "cases": "exhaustive", "shard": (shard, SHARDS), "progress": False}
    ours = functools.partial(check, lambda codes: made[int(codes[0])], "convert", "f32", **options)
    assert ours().ok

    def peer():
        with np.errstate(all="ignore"):
            for chunk in inputs:
                for _ in range(16):  # the same chunk again, so that it is in the cache as ours is
                    chunk.view(np.float32).astype(dtype)

    return Row(f"sweep float32 to {name}, {span}", ours, "ml_dtypes' cast", peer, count, 2)
