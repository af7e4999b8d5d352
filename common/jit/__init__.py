"""Compiling hot loops with Numba, and caching them."""

from synthsets.jit.compiling import inline, kernel

__all__ = ["inline", "kernel"]
