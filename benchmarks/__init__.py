"""Benchmarks and reproductions. They read data sets from the folder in KERNELWEAVE_DATA."""
