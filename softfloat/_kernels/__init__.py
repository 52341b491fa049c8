"""The Numba-jitted integer kernels. They import nothing from ``softfloat.exact``.

A kernel is ordinary Python over ``Word`` objects, run once while Numba compiles it; each operator emits one
integer instruction. So one source serves 32-, 64- and 128-bit words, vectors and scalars, and no floating-point
type can be inferred by accident. docs/architecture.md has the picture.
"""
