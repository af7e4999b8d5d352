"""Bit-exact random streams and hashes, as kernels that any corpus may call."""
