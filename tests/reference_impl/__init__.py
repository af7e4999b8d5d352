"""Plain, slow versions of the kernels, written from the recipes alone."""
