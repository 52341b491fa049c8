"""The one owner of Numba's compile and cache options."""

import contextlib
import functools
import hashlib
import types
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numba
from llvmlite import binding
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from softfloat._kernels.control import Buffer
from softfloat._kernels.words import BUILDER, INDEX_BITS, Word

# A kernel's source: (variant, buffers, integers) -> a 64-bit scalar.
Source: TypeAlias = Callable[[Any, Sequence[Buffer], Sequence[Word]], Word]
# A compiled kernel: (contiguous one-dimensional uint8 arrays, ints) -> int. It releases the GIL.
Compiled: TypeAlias = Callable[[tuple[Any, ...], tuple[int, ...]], int]

_PREFIX = "kernel"


@contextlib.contextmanager
def emitting(builder: Any) -> Iterator[None]:
    """Direct the operations on words to ``builder``."""
    token = BUILDER.set(builder)
    try:
        yield
    finally:
        BUILDER.reset(token)


@functools.cache
def compiled(source: Source, variant: Hashable, buffers: int, integers: int) -> Compiled:
    """Compile a kernel, or load it from the disk cache.

    ``source`` must be a top-level function of this package, and ``repr(variant)`` must determine its code.
    """
    try:
        dispatcher = build(source, variant, buffers, integers, cache=True)
    except Exception:
        # The cache is unwritable, full or damaged. A fault of the kernel itself is raised again here.
        dispatcher = build(source, variant, buffers, integers, cache=False)
    entry: Compiled = dispatcher.overloads[dispatcher.signatures[0]].entry_point
    return entry


def build(source: Source, variant: Hashable, buffers: int, integers: int, cache: bool) -> Any:
    """The Numba dispatcher of a kernel, compiled."""
    byte_array = numba.types.Array(numba.uint8, 1, "C", readonly=True)
    signature = numba.int64(numba.types.UniTuple(byte_array, buffers), numba.types.UniTuple(numba.int64, integers))

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        arrays = (builder.extract_value(arguments[0], index) for index in range(buffers))
        memory = [Buffer(context.make_array(byte_array)(context, builder, array).data) for array in arrays]
        words = [Word(builder.extract_value(arguments[1], index), INDEX_BITS) for index in range(integers)]
        with emitting(builder):
            return source(variant, memory, words).value

    # Numba names a cache file after the function, and watches only the file that defines it. So each kernel gets a
    # copy of _entry whose name covers the kernel's sources, its variant and the processor.
    body = intrinsic(lambda typing_context, arrays, numbers: (signature, emit))
    function = types.FunctionType(_entry.__code__, {"__name__": __name__, "_body": body})
    processor = (binding.get_host_cpu_name(), numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.__version__)
    identity = _digest(repr((source.__module__, source.__name__, variant, buffers, integers, processor)).encode())
    function.__qualname__ = f"{_PREFIX}_{_sources_digest()}_{identity}"
    # Not numba.njit, which NUMBA_DISABLE_JIT would turn off: a kernel has no interpreted form.
    dispatcher = CPUDispatcher(function, targetoptions={"nopython": True, "nogil": True, "no_cfunc_wrapper": True})
    if cache:
        dispatcher.enable_caching()
    dispatcher.compile(signature)
    if cache and dispatcher.stats.cache_misses:
        _remove_outdated(Path(dispatcher.stats.cache_path))
    return dispatcher


def _entry(arrays: Any, numbers: Any) -> Any:
    return _body(arrays, numbers)  # type: ignore[name-defined]  # noqa: F821


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


@functools.cache
def _sources_digest() -> str:
    package = Path(__file__).parent
    files = sorted([*package.rglob("*.py"), *(package.parent / "_core").glob("*.py")])
    return _digest(b"\0".join(file.read_bytes() for file in files))


def _remove_outdated(folder: Path) -> None:
    for file in folder.glob(f"{Path(__file__).stem}.{_PREFIX}_*.nb[ic]"):
        if _sources_digest() not in file.name:
            with contextlib.suppress(OSError):
                file.unlink()
