#!/bin/sh
# Checks the unit on every input. Pass -DFAULT to see a report on a faulty one.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

softfloat vectors f16 to_e5m2 --exhaustive --as readmemh > vectors.hex
iverilog "$@" -o bench "$here/bench.v" "$here/f16_to_e5m2.v"
vvp bench
softfloat verify f16 to_e5m2 results.txt --payloads
