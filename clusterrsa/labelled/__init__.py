"""Eager xarray over the kernels, with no I/O."""
