"""Random streams and hashes that give the same bits on every machine.

Three modules are public. `counted` is the fastest, and suits a new corpus. To reproduce another
generator's rows, `pcg64` matches NumPy's `default_rng`, and `mt19937` Python's `random.Random`.

Functions for Python callers check their arguments. Kernels do not, so keep to their stated limits.
"""
