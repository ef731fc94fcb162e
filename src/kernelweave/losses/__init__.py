"""The base class for a loss of your own."""

from kernelweave.losses._smooth import Loss

__all__ = ["Loss"]
