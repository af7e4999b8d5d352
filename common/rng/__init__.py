"""Bit-exact random streams and hashes, which any corpus may use.

What Python calls checks its arguments. A kernel checks nothing, so keep to its stated limits.
"""
