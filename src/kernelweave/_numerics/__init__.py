"""Numerical routines that know nothing of kernels."""
