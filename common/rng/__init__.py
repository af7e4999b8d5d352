"""Random streams and hashes that give the same bits on every machine.

Two modules are public, for corpora that must reproduce another generator's rows: `pcg64` matches
NumPy's `default_rng`, and `mt19937` matches Python's `random.Random`. The others are internal.

Functions for Python callers check their arguments. Kernels do not, so keep to their stated limits.
"""
