"""Fisher's targets, and the linear discriminant on the scores of a regression onto them.

The discriminant is fitted to scores that each sample got while it was held out. Training scores
would separate the classes even on noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, null_space
from scipy.special import log_softmax

from kernelweave._estimators.labels import Labels
from kernelweave._typing import Mask, Matrix, Vector

#: Holding a sample out tilts the model against it, so scores that tell nothing can correlate
#: negatively with the targets. They are taken to have this correlation, and never reversed.
_LEAST_CORRELATION = 1e-3
_LEAST_WITHIN_SHARE = 1e-8


def fisher_targets(labels: Labels, y: np.ndarray, sample_weight: Vector) -> Matrix:
    """1/n₊ and −1/n₋ for two classes or each label; else √(n/n_k)·[y = k] − √(n_k/n)."""
    members = labels.signs(y)[0] > 0
    sizes, total = sample_weight @ members, sample_weight.sum()
    if labels.scheme == "ovr":
        return members * np.sqrt(total / sizes) - np.sqrt(sizes / total)
    others = sample_weight @ ~members
    # A label that never varies gets targets of zero, whose sign still says what it is.
    return np.where(members, 1.0, -1.0) / np.where(
        sizes * others > 0, np.where(members, sizes, others), np.inf
    )


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Normal classes, with unit variance along each direction of the projection."""

    labels: Labels
    #: The projection is (scores − centre) @ directions.
    centre: Vector
    directions: Matrix
    #: The decision function is projection @ slopes + offsets.
    slopes: Matrix
    offsets: Vector

    @classmethod
    def learn(
        cls, labels: Labels, scores: Matrix, members: Mask, weights: Vector, priors: Vector | None
    ) -> "Discriminant":
        """Fit to held-out scores, given which samples are each problem's positives."""
        shares = weights / weights.sum()
        # A class that holds none of these samples, or all, is taken to differ by half of one.
        half = min(1 / weights.sum(), shares.min()) / 2
        sizes, centre = np.clip(shares @ members, half, 1 - half), shares @ scores
        learn = _for_classes if labels.scheme == "ovr" else _for_labels
        return cls(labels, centre, *learn(scores - centre, members, shares, sizes, priors))

    def project(self, scores: Matrix) -> Matrix:
        return (scores - self.centre) @ self.directions

    def decision(self, scores: Matrix) -> np.ndarray:
        return self.labels.decision(self.project(scores) @ self.slopes + self.offsets)

    def log_probabilities(self, scores: Matrix) -> np.ndarray:
        """Shape (n, 1, classes), or (n, labels, 2)."""
        logits = self.labels.logits(self.project(scores) @ self.slopes + self.offsets)
        return log_softmax(logits, axis=2)


def _for_labels(
    scores: Matrix, members: Mask, shares: Vector, sizes: Vector, priors: Vector | None
) -> tuple[Matrix, Matrix, Vector]:
    """Each column by itself, with the log odds as its decision."""
    no, yes = -np.sqrt(sizes / (1 - sizes)), np.sqrt((1 - sizes) / sizes)
    spreads, gains = _separation(scores, np.where(members, yes, no), shares)
    odds = sizes / (1 - sizes) if priors is None else priors[1] / priors[0]
    offsets = np.log(odds) - gains**2 * (yes**2 - no**2) / 2
    return np.diag(1 / spreads), np.diag(gains * (yes - no)), offsets


def _for_classes(
    scores: Matrix, members: Mask, shares: Vector, sizes: Vector, priors: Vector | None
) -> tuple[Matrix, Matrix, Vector]:
    """The directions that best predict the targets, as in optimal scoring (Hastie et al., 1994)."""
    # The targets of class k are row k of the codes, which are white over the samples.
    basis = null_space(np.sqrt(sizes)[None])
    codes = basis / np.sqrt(sizes)[:, None]
    cross = (members.T * shares @ scores @ basis).T @ codes
    rotation = eigh(cross + cross.T)[1][:, ::-1]
    directions, codes = basis @ rotation, codes @ rotation
    # LAPACK's signs are arbitrary, so put each direction's most distant class on its right.
    signs = np.sign(codes[np.abs(codes).round(9).argmax(axis=0), np.arange(codes.shape[1])])
    directions, codes = directions * signs, codes * signs
    spreads, gains = _separation(scores @ directions, members @ codes, shares)
    means = codes * gains
    offsets = np.log(sizes if priors is None else priors) - np.square(means).sum(axis=1) / 2
    return directions / spreads, means.T, offsets


def _separation(scores: Matrix, codes: Matrix, shares: Vector) -> tuple[Vector, Vector]:
    """Each column's spread within the classes, and its slope on the codes in those units."""
    variances = shares @ np.square(scores)
    variances = np.where(variances > 0, variances, 1.0)
    slopes = np.maximum(shares @ (scores * codes), _LEAST_CORRELATION * np.sqrt(variances))
    spreads = np.sqrt(np.maximum(variances - slopes**2, _LEAST_WITHIN_SHARE * variances))
    return spreads, slopes / spreads
