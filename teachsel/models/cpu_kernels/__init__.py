"""Fused numba kernels for the operations that torch runs slowly on a CPU."""
