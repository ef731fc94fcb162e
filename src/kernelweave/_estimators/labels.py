"""From class labels to binary problems, and from their scores back to classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logsumexp, softmax
from sklearn.utils import column_or_1d

from kernelweave._typing import Matrix, Vector
from kernelweave._wording import listed


@dataclass(frozen=True, eq=False)
class Labels:
    """The values that y takes, and the way that its problems are formed."""

    #: The classes or, for multi-label targets, the values that mean no and yes.
    values: np.ndarray
    scheme: Literal["binary", "ovr", "ovo", "multilabel"]
    n_labels: int = 0
    #: Whether scores are log odds, which one-vs-one couples in place of voting.
    is_logistic: bool = False

    @classmethod
    def learn(cls, y: np.ndarray, multiclass: Any = "ovr", is_logistic: bool = False) -> "Labels":
        """Learn from the training rows of y, which `flat_unless_multilabel` has seen."""
        values = _distinct(y)
        if y.ndim == 2:
            if len(values) != 2:
                raise ValueError(
                    f"A y with several columns is multi-label, and must hold two values such as 0 "
                    f"and 1, not {listed(values)}. For several targets with many classes, fit a "
                    "classifier for each; for numbers, use MKLRegressor."
                )
            return cls(values, "multilabel", y.shape[1])
        if len(values) < 2:
            raise ValueError(
                f"y has only one class, {listed(values)}, among the samples of positive weight. A "
                "classifier needs two; to learn what is normal from one, use MKLOneClass."
            )
        return cls(values, "binary" if len(values) == 2 else multiclass, is_logistic=is_logistic)

    @property
    def classes(self) -> np.ndarray:
        return np.arange(self.n_labels) if self.scheme == "multilabel" else self.values.copy()

    def codes(self, y: np.ndarray) -> np.ndarray:
        """Each label's position among the values, or -1 if it is not among them."""
        if y.dtype.kind in "OU":
            # pandas takes far longer to convert strings than to look them up.
            known = {value: code for code, value in enumerate(self.values.tolist())}
            return np.reshape([known.get(label, -1) for label in y.ravel().tolist()], y.shape)
        if y.dtype == self.values.dtype != object:
            places = self.values[:-1].searchsorted(y)
            return np.where(self.values[places] == y, places, -1)
        return pd.Index(self.values).get_indexer(y.ravel()).reshape(y.shape)

    def signs(self, y: np.ndarray) -> tuple[Matrix, Matrix]:
        """Each problem's targets of −1 and 1, and 1 where a row takes part in it."""
        codes = self.codes(y).reshape(len(y), -1)
        if self.scheme == "ovo":
            first, second = self._pairs()
            is_in = (codes == first) | (codes == second)
            return np.where(codes == second, 1.0, -1.0), is_in.astype(float)
        positive = np.arange(len(self.values)) if self.scheme == "ovr" else 1
        signs = np.where(codes == positive, 1.0, -1.0)
        return signs, np.ones_like(signs)

    def class_costs(self, y: np.ndarray, class_weight: Any, sample_weight: Vector) -> Matrix:
        """Each row's class weight: one column, or one for each label."""
        codes = self.codes(y).reshape(len(y), -1)
        if class_weight is None:
            return np.ones((len(y), 1))
        if isinstance(class_weight, Mapping):
            known = set(self.values.tolist())
            if (unknown := class_weight.keys() - known) and known - class_weight.keys():
                raise ValueError(
                    f"class_weight names {listed(unknown)}, but the classes are "
                    f"{listed(self.values)}."
                )
            return np.array([float(class_weight.get(value, 1)) for value in self.values])[codes]
        is_class = codes[:, :, None] == np.arange(len(self.values))
        masses = np.tensordot(sample_weight, is_class, axes=1)
        own = np.take_along_axis(masses.T, codes, axis=0)
        return sample_weight.sum() / (len(self.values) * np.where(own > 0, own, np.inf))

    def decision(self, scores: Matrix) -> np.ndarray:
        """The decision function: one column for two classes, else one for each class or label."""
        if self.scheme != "ovo":
            return scores[:, 0] if self.scheme == "binary" else scores
        leads = self._leads(scores)
        if self.is_logistic:
            # The pairwise coupling of Price et al. (1995), as a logarithm.
            return -logsumexp(-leads, axis=2)
        # Votes, with the summed scores to break ties but never to outweigh a vote.
        total = leads.sum(axis=2)
        return (leads > 0).sum(axis=2) + total / (3 * (np.abs(total) + 1))

    def logits(self, scores: Matrix) -> np.ndarray:
        """Scores that are largest for the prediction, as (n, 1, classes) or (n, labels, 2)."""
        if self.scheme in ("binary", "multilabel"):
            return np.stack([np.zeros_like(scores), scores], axis=2)
        if self.scheme == "ovr" or self.is_logistic:
            return self.decision(scores)[:, None]
        # Votes say little of confidence, but a class's closest contest does.
        is_itself = np.eye(len(self.values), dtype=bool)
        closest = np.where(is_itself, np.inf, self._leads(scores)).min(axis=2)
        closest[np.arange(len(scores)), self.decision(scores).argmax(axis=1)] = closest.max(axis=1)
        return closest[:, None]

    def at_truth(self, values: np.ndarray, y: np.ndarray) -> Matrix:
        """From values in the shape of `logits`, those of each row's own class or labels."""
        return np.take_along_axis(values, self.codes(y).reshape(len(y), -1, 1), axis=2)[:, :, 0]

    def agreeing(self, shares: np.ndarray, decision: np.ndarray) -> Matrix:
        """Probabilities of shape (n, 1, classes) or (n, labels, 2), as estimators return them.

        Where rounding has made a tie, it is broken in favour of the prediction.
        """
        is_signed = self.scheme in ("binary", "multilabel")
        winners = (decision > 0).astype(np.intp) if is_signed else decision.argmax(axis=1)
        winners = winners.reshape(shares.shape[:2])
        wrong = (shares.argmax(axis=2) != winners).nonzero()
        shares[*wrong, winners[wrong]] = np.nextafter(shares[wrong].max(axis=1), 1)
        return shares[:, :, 1] if self.scheme == "multilabel" else shares[:, 0]

    def predict(self, decision: np.ndarray) -> np.ndarray:
        if self.scheme in ("binary", "multilabel"):
            return self.values[(decision > 0).astype(np.intp)]
        return self.values[decision.argmax(axis=1)]

    def logistic_probabilities(self, decision: np.ndarray) -> Matrix:
        if self.scheme == "binary":
            return np.column_stack([expit(-decision), expit(decision)])
        if self.scheme == "multilabel":
            return expit(decision)
        return softmax(decision if self.scheme == "ovo" else log_expit(decision), axis=1)

    def _leads(self, scores: Matrix) -> np.ndarray:
        """From one-vs-one scores, each class's lead over each other, of shape (n, size, size)."""
        size, (first, second) = len(self.values), self._pairs()
        leads = np.zeros((len(scores), size, size))
        leads[:, second, first], leads[:, first, second] = scores, -scores
        return leads

    def _pairs(self) -> np.ndarray:
        return np.array(list(combinations(range(len(self.values)), 2))).T


def flat_unless_multilabel(y: np.ndarray) -> np.ndarray:
    """Labels with one axis, or with several columns."""
    return y if y.shape[1:] != (1,) else column_or_1d(y, warn=True)


def _distinct(y: np.ndarray) -> np.ndarray:
    distinct = pd.unique(y.ravel()) if y.dtype == object else np.unique(y)
    if len({isinstance(value, str) for value in distinct}) > 1:
        raise ValueError(f"y mixes strings and numbers: {listed(distinct)}. Use one kind of label.")
    if y.dtype == object and not isinstance(distinct[0], str):
        distinct = np.array(distinct.tolist())
    if distinct.dtype.kind == "f" and (distinct != distinct.round()).any():
        raise ValueError(
            f"Unknown label type: y is continuous, with values such as {listed(distinct, 3)}. To "
            "predict a number, use MKLRegressor; classes are strings or whole numbers."
        )
    return np.sort(distinct)
