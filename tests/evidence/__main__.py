"""`python -m tests.evidence [WORD ...]`: the sweeps of all 2^32 inputs, or those whose names hold every WORD."""

import sys
from concurrent.futures import ProcessPoolExecutor

from tests.evidence.sweeps import SWEEPS, run

if __name__ == "__main__":
    names = [name for name in SWEEPS if all(word in name.split() for word in sys.argv[1:])]
    if not names:
        sys.exit(f"no sweep has all of {sys.argv[1:]}; their names are like {next(iter(SWEEPS))!r}")
    failures = 0
    with ProcessPoolExecutor() as pool:
        for name, wrong in zip(names, pool.map(run, names), strict=True):
            print(f"{name}: {wrong:,} of 2^32 wrong", flush=True)
            failures += wrong > 0
    print(f"{len(names) - failures} passed, {failures} failed")
    sys.exit(1 if failures else 0)
