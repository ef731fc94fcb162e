"""Kernels, and families of them that expand when the data is seen."""

from kernelweave.kernels._base import Kernel
from kernelweave.kernels._denoised import Denoised
from kernelweave.kernels._families import per_column, per_group, per_view
from kernelweave.kernels._numeric import Cosine, Gaussian, Laplacian, Linear, Polynomial

__all__ = [
    "Cosine",
    "Denoised",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Polynomial",
    "per_column",
    "per_group",
    "per_view",
]
