"""Generators of the data in the papers' simulations."""

from kernelweave.datasets._signals import make_blocks, make_linchirp, make_spikes, make_wave
from kernelweave.datasets._views import make_gaussian_views, make_noisy_views

__all__ = [
    "make_blocks",
    "make_gaussian_views",
    "make_linchirp",
    "make_noisy_views",
    "make_spikes",
    "make_wave",
]
