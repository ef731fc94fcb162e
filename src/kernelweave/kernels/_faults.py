"""Signs that a matrix is no kernel at all, whatever its eigenvalues."""

import numpy as np

from kernelweave._typing import Matrix

#: Asymmetry and negative eigenvalues below this share of a matrix's size count as rounding.
NOISE = 1e-4


def evident_fault(K: Matrix) -> str | None:
    """The rest of a sentence that begins with the kernel's name, or None if all is well."""
    if not np.isfinite(K).all():
        return "has values that are NaN or infinite. Correct how it is computed."
    largest = np.abs(K).max()
    if np.abs(K - K.T).max() > NOISE * largest:
        return (
            "is not symmetric. Check that its rows and columns are the same samples in the same "
            "order, or use (K + K.T) / 2."
        )
    if largest and max(np.abs(K.diagonal()).max(), -K.min()) <= NOISE * largest:
        return (
            "looks like a distance matrix: its diagonal is zero. Turn it into a kernel, as "
            "Precomputed(matrix, distance='exponential') does with exp(-D / width)."
        )
    return None
