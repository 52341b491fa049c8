"""`out`, `threads`, chunks, seeds and memory."""

import tracemalloc

import numpy as np
import pytest

import softfloat as sf
from softfloat._arrays.chunks import CHUNK

VALUES = np.random.default_rng(0).standard_normal((3, CHUNK + 37), np.float32)
HALVES = VALUES.astype(np.float16)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[::-1, ::2]], ids=["plain", "T", "strided"])
def test_chunks_and_threads_change_nothing(view, threads):
    codes, flags = sf.encode(view(VALUES), "f16", flags=True, threads=threads)
    assert np.array_equal(codes, view(HALVES).view(np.uint16))
    assert np.array_equal(flags & 1, view(HALVES != VALUES))
    assert np.array_equal(sf.decode(codes, "f16", threads=threads), view(HALVES))
    assert np.array_equal(sf.quantize(view(VALUES), "f16", threads=threads), view(HALVES))


@pytest.mark.parametrize("count", [*range(1, 35), 63, 64, 65])
def test_every_length_writes_its_elements_and_no_more(count):
    room = np.full(count + 2, 7, np.uint16)
    assert sf.encode(VALUES[0, :count], "f16", out=room[1:-1]).base is room
    assert room.tolist() == [7, *HALVES[0, :count].view(np.uint16), 7]


def test_out_may_be_strided_swapped_or_the_input():
    for out in (np.empty(VALUES.shape[::-1], np.uint16).T, np.empty(VALUES.shape, ">u2")):
        assert sf.encode(VALUES, "f16", out=out) is out
        assert np.array_equal(out, HALVES.view(np.uint16))
    values = VALUES.copy()
    sf.quantize(values, "f16", out=values)
    assert np.array_equal(values, HALVES)
    assert sf.encode(1, "f16", out=np.empty((), np.uint16)) == 0x3C00


def test_out_may_overlap_an_input():
    codes = HALVES.view(np.uint16).ravel().copy()
    sf.neg(codes[:-1], "f16", out=codes[1:])
    assert np.array_equal(codes[1:].view(np.float16), -HALVES.ravel()[:-1])


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.empty(3, np.uint8), TypeError, "dtype uint16"),
        (np.empty(4, np.uint16), ValueError, r"shape \(3,\)"),
        (np.frombuffer(bytes(6), np.uint16), ValueError, "read-only"),
        (np.lib.stride_tricks.as_strided(np.empty(1, np.uint16), (3,), (0,)), ValueError, "broadcast"),
        ([0, 0, 0], TypeError, "NumPy array"),
    ],
)
def test_a_bad_out_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        sf.encode(np.ones(3), "f16", out=out)


@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_nan_is_named(threads):
    values = VALUES.copy()
    values[1, -2] = values[1, -1] = values[2, 0] = np.nan
    with pytest.raises(ValueError, match=rf"\(1, {CHUNK + 35}\)"):
        sf.encode(values, "e2m1", threads=threads)


@pytest.mark.parametrize("function", [sf.encode, sf.quantize])
def test_no_temporary_of_the_inputs_size(function):
    values = np.ones((1 << 12, 1 << 12), ">f4")[:, ::2]
    out = function(values, "e4m3fn")
    tracemalloc.start()
    function(values, "e4m3fn", out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.size // 2


def test_seeded_bits_are_splitmix64_of_the_flat_index():
    # With the seed 0 the generator's state starts at 0. These are its published first outputs, cut to 32 bits.
    bits = np.array([0xE220A839, 0x6E789E6A, 0x06C45D18])
    for offset, code in ((0, 0x39), (1, 0x38)):
        values = 1 + (2**32 - bits - offset) * 2.0**-35
        assert sf.encode(values, "e4m3fn", rounding="stochastic_a", seed=0).tolist() == [code] * 3
        assert sf.encode(values[0], "e4m3fn", rounding="stochastic_a", seed=0) == code


def test_a_seed_is_unbiased_and_independent_of_layout_and_threads():
    values = np.full((CHUNK + 1, 3), 1.03125, np.float32)
    rounded = sf.quantize(values, "e4m3fn", rounding="stochastic", seed=7)
    assert rounded.mean(dtype=float) == pytest.approx(1.03125, abs=3e-4)
    again = sf.quantize(np.asfortranarray(values), "e4m3fn", rounding="stochastic", seed=7, threads=2)
    assert np.array_equal(rounded, again)
    assert np.array_equal(rounded[:99], sf.quantize([["1.03125"] * 3] * 99, "e4m3fn", rounding="stochastic", seed=7))
    assert not np.array_equal(rounded, sf.quantize(values, "e4m3fn", rounding="stochastic", seed=8))
