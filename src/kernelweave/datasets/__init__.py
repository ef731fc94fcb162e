"""Generators of the data in the papers' simulations."""

from kernelweave.datasets._signals import make_blocks, make_linchirp, make_spikes, make_wave

__all__ = ["make_blocks", "make_linchirp", "make_spikes", "make_wave"]
