# Sourced by .ci/run: installs the programs that the tests check against. $scratch is a temporary folder.
missing=()
command -v gcc >/dev/null || missing+=(gcc)
command -v g++ >/dev/null || missing+=(g++)
command -v rustc >/dev/null || missing+=(rustc)
command -v iverilog >/dev/null || missing+=(iverilog)
if ((${#missing[@]})); then
    apt-get update -qq
    apt-get install -y -qq "${missing[@]}"
fi
