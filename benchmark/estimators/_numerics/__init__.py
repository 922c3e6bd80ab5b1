"""Compiled kernels, and what compiles and caches them."""
