"""K(θ) on blocks of rows, and from a cost's slopes in K those in θ."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernelweave._banks.bank import Bank
from kernelweave._banks.loops import slopes as loops
from kernelweave._banks.resources import Resources
from kernelweave._data.samples import Samples
from kernelweave._evidence.bases import Base
from kernelweave._evidence.shapes import Shapes
from kernelweave._typing import Indices, Mask, Matrix, Vector
from kernelweave.kernels._formulas import METRICS

#: A kernel whose variance is below this share of its mean diagonal is constant to rounding.
_CONSTANT = 1e-13


class Theta(NamedTuple):
    """Logarithms, or slopes in them. Gains and relevances are measured from where they start."""

    weights: Vector
    gains: Vector
    relevances: Vector


class Block:
    """What is kept about some rows from step to step."""

    def __init__(self, covariance: "Covariance", rows: Indices, resources: Resources) -> None:
        shapes, samples = covariance.shapes, covariance.samples[rows]
        self.rows, self.weights = rows, covariance.sample_weight[rows]
        self.bases = [base.on(rows) for base in covariance.bases]
        #: The bank of the kernels that have only a weight to learn.
        self.bank = None
        if len(shapes.others):
            self.bank = Bank.of(shapes.kernels.take(shapes.others), samples, resources)
        groups = defaultdict[tuple[int, ...], list[int]](list)
        for m in range(len(shapes.members)):
            groups[shapes.fields_if_absent(m)].append(m)
        #: The shaped kernels, by which samples lack their input.
        self.groups = [
            (np.array(own), samples.absent(fields) if fields else np.zeros(len(rows), dtype=bool))
            for fields, own in groups.items()
        ]

    def shares(self, is_present: Mask) -> Vector:
        return self.weights * is_present / (self.weights @ is_present)


class Covariance:
    """Σ_m exp(θ_m) K_m / (the variance of K_m at the start). The blocks share one workspace."""

    def __init__(
        self,
        shapes: Shapes,
        samples: Samples,
        sample_weight: Vector,
        blocks: list[Indices],
        resources: Resources,
    ) -> None:
        self.shapes, self.samples, self.sample_weight = shapes, samples, sample_weight
        self.bases = [Base(source, samples, sample_weight) for source in shapes.sources]
        self._space = np.zeros((2 * len(self.bases) + 2) * max(map(len, blocks)) ** 2)
        left = max(resources.memory - self._space.nbytes, resources.memory // 4)
        resources = replace(resources, memory=left // len(blocks))
        self.blocks = [Block(self, rows, resources) for rows in blocks]
        sizes = len(shapes.kernels), len(shapes.gains), int(samples.layout.starts[-1])
        self.origin, self.scales = Theta(*map(np.zeros, sizes)), np.ones(len(shapes.kernels))
        variances, diagonals = np.mean([self._moments(block) for block in self.blocks], axis=0)
        self.scales = 1 / np.where(variances > _CONSTANT * diagonals, variances, np.inf)

    def factors(self, theta: Theta) -> list[Vector]:
        """Of each base's fields."""
        return [base.factors(theta.relevances) for base in self.bases]

    def gains(self, theta: Theta) -> Vector:
        return self.shapes.gains * np.exp(theta.gains)

    def at(self, theta: Theta, block: Block) -> tuple[Matrix, Callable[..., Theta]]:
        """K, and the map from a cost's slopes in K, both as upper triangles, to those in θ.

        Both hold until the next call. The map overwrites its argument, which is 0 below the
        diagonal.
        """
        shapes, count, n = self.shapes, len(self.bases), len(block.rows)
        squares = self._space[: (2 * count + 2) * n * n].reshape(-1, n, n)
        stack, by_stack, K, scratch = squares[:count], squares[count:-2], squares[-2], squares[-1]
        weights, factors = self.scales * np.exp(theta.weights), self.factors(theta)
        columns = [base.by_column(own) for base, own in zip(self.bases, factors, strict=True)]
        for base, own, out in zip(block.bases, columns, stack, strict=True):
            base.write(own, out)
        norms = np.ascontiguousarray(stack.diagonal(axis1=1, axis2=2)).copy()
        sums = self._sums(weights[shapes.members], self.gains(theta), columns)
        K[:] = block.bank.combine(weights[shapes.others]).block(np.arange(n)) if block.bank else 0.0
        for kernels, is_absent in block.groups:
            if not is_absent.any():
                loops.add_kernels(sums, kernels, stack, norms, K, np.empty((2, n)))
            elif not is_absent.all():
                scratch.fill(0.0)
                loops.add_kernels(sums, kernels, stack, norms, scratch, np.empty((2, n)))
                shares = block.shares(~is_absent)
                means = scratch @ shares + shares @ scratch - scratch.diagonal() * shares
                means[is_absent] = shares @ means / 2
                loops.add_masked(
                    scratch, (~is_absent).astype(float), means, is_absent.astype(float), K
                )

        def pull_back(W: Matrix, relevance: bool = shapes.relevance) -> Theta:
            slopes, by_norm = Theta(*map(np.zeros_like, theta)), np.zeros_like(norms)
            by_weight = np.zeros(len(shapes.members))
            W.ravel()[:: n + 1] /= 2
            if block.bank:
                whole = np.add(W, W.T, out=scratch)
                slopes.weights[shapes.others] = block.bank.inner_products(whole, np.arange(n))
            by_stack.fill(0.0)
            for kernels, is_absent in block.groups:
                if not is_absent.all():
                    own = _on_present(W, is_absent, block.shares(~is_absent), scratch)
                    found = by_weight, slopes.gains, by_stack, by_norm
                    loops.pull_back(sums, kernels, stack, norms, own, *found, np.empty((2, n)))
            slopes.weights[shapes.members] = by_weight
            for b, base in enumerate(self.bases if relevance else ()):
                by_stack[b].ravel()[:: n + 1] += by_norm[b]
                by_column = block.bases[b].slopes(by_stack[b])
                slopes.relevances[base.fields] += base.by_logarithm(factors[b], by_column)
            by_gain = slopes.gains * sums.gains * shapes.is_free
            return Theta(slopes.weights * weights, by_gain, slopes.relevances)

        return K, pull_back

    def _sums(self, weights: Vector, gains: Vector, columns: list[Vector]) -> loops.Sums:
        shapes, formulas = self.shapes, self.shapes.formulas.copy()
        # The constant of an additive kernel, which keeps it positive, follows its factors.
        totals = gains * np.array([own.sum() for own in columns])[shapes.bases]
        is_additive = (shapes.metrics == METRICS.index("manhattan")) & (formulas[:, 2] == 1)
        formulas[is_additive, 1] = np.bincount(shapes.owners, totals)[is_additive]
        return loops.Sums(formulas, shapes.metrics, weights, shapes.starts, shapes.bases, gains)

    def _moments(self, block: Block) -> tuple[Vector, Vector]:
        """Each kernel's variance, which is its inner product with a centring matrix, and size."""
        shares, pull_back = block.weights / block.weights.sum(), self.at(self.origin, block)[1]
        centring = np.triu(np.diag(shares) - np.outer(shares, shares))
        return pull_back(centring, False).weights, pull_back(np.diag(shares), False).weights


def _on_present(W: Matrix, is_absent: Mask, shares: Vector, out: Matrix) -> Matrix:
    """The slopes in the entries of the samples that have a view, whose mean stands for the rest."""
    if not is_absent.any():
        return W
    sums = W @ is_absent + is_absent @ W
    sums = sums * ~is_absent + (sums @ is_absent / 2) * shares
    out.fill(0.0)
    loops.add_masked(W, (~is_absent).astype(float), sums, shares, out)
    out.ravel()[:: len(out) + 1] -= sums * shares
    return out
