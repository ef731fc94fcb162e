"""Dense kernels on so few samples that all their values stay in the cache."""

import numpy as np

from kernelweave._banks.dense import MANY_PROBLEMS, DenseStore
from kernelweave._banks.resources import Resources
from kernelweave._banks.sources import Stored
from kernelweave._banks.store import Coefficients
from kernelweave._numerics.compiling import compiled_loop
from kernelweave._numerics.scalars import either, smaller
from kernelweave._typing import Indices, Matrix, Vector
from kernelweave.kernels._formulas import IDENTITY


class HeldStore(DenseStore):
    """Kernels in one array of shape (kernels, n, n), which is read without tiles."""

    def __init__(self, stack: np.ndarray, resources: Resources) -> None:
        formulas = np.full((len(stack), 3), IDENTITY)
        super().__init__(Stored(stack), np.arange(len(stack)), formulas, resources)
        self._stack, self._rows = stack, stack.reshape(-1, stack.shape[2])

    def traces(self, kernels: Indices, sample_weight: Vector) -> Vector:
        return self._stack.diagonal(0, 1, 2)[kernels] @ sample_weight

    def apply(self, kernels: Indices, a: Coefficients, rows: Indices) -> np.ndarray:
        count, n = len(a.values), self._stack.shape[1]
        out = np.zeros((len(kernels), count, n))
        if count < MANY_PROBLEMS:
            _add_rows(self._rows, n * kernels, a.support, a.values, False, out)
        else:
            for k, m in enumerate(kernels):
                out[k] = a.whole @ self._stack[m]
        return out if len(rows) == n else out.take(rows, axis=2)

    def add_block(
        self, kernels: Indices, weights: Vector, rows: Indices, columns: Indices | None, out: Matrix
    ) -> None:
        n, across = self._stack.shape[1], rows if columns is None else columns
        is_whole = len(rows) == len(across) == n and out.flags.c_contiguous
        sums = out if is_whole else np.zeros((len(rows), n))
        shaped = sums.reshape(len(rows), 1, n)
        _add_rows(self._rows, rows, n * kernels, weights.reshape(1, -1), columns is None, shaped)
        if not is_whole:
            out += sums.take(across, axis=1)


@compiled_loop
def _add_rows(
    matrix: Matrix, starts: Indices, steps: Indices, a: Matrix, is_lower: bool, out: np.ndarray
) -> None:
    """out[k, p] += Σ a[p, i] matrix[starts[k] + steps[i]]; if lower, to the column starts[k]."""
    last, width = len(steps) - 1, len(matrix[0])
    for k in range(len(starts)):
        first = starts[k]
        count = either(is_lower, smaller(width, (first + 16) // 16 * 16), width)
        # Four rows at once spare most loads and stores of the sums.
        for i in range(0, len(steps), 4):
            second, third, fourth = smaller(i + 1, last), smaller(i + 2, last), smaller(i + 3, last)
            s, t = matrix[first + steps[i]], matrix[first + steps[second]]
            u, v = matrix[first + steps[third]], matrix[first + steps[fourth]]
            for p in range(len(a)):
                of_s, of_t = a[p, i], a[p, second] * (second > i)
                of_u, of_v = a[p, third] * (third > second), a[p, fourth] * (fourth > third)
                for j in range(count):
                    out[k, p, j] += of_s * s[j] + of_t * t[j] + of_u * u[j] + of_v * v[j]
