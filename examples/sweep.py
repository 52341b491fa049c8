"""Check ml_dtypes' cast from float32 on every input: python examples/sweep.py e4m3fn [--shard I N]"""

import argparse
import functools
import sys
from concurrent.futures import ProcessPoolExecutor

import ml_dtypes

import softfloat as sf


def cast(dtype, values):
    return values.astype(dtype)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", type=sf.get_format)
    parser.add_argument("--shard", type=int, nargs=2, metavar=("I", "N"))
    arguments = parser.parse_args()
    backend = functools.partial(cast, getattr(ml_dtypes, arguments.format.name))
    options = {"to": arguments.format, "policy": "ml_dtypes", "typed": True, "shard": arguments.shard}
    # On a Dask cluster, the executor is distributed.Client(address).get_executor().
    with ProcessPoolExecutor() as executor:
        report = sf.testing.check(backend, "convert", "f32", cases="exhaustive", executor=executor, **options)
    print(report)
    sys.exit(0 if report.ok else 1)
