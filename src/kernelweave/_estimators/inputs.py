"""Checking X, y and the sample weights against each other, and against a fitted model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from kernelweave._data.cells import densified
from kernelweave._data.encoding import as_views
from kernelweave._data.grams import as_matrices, gram_layout, row_labels
from kernelweave._data.ids import require_same_order
from kernelweave._data.layout import Layout
from kernelweave._data.views import Views
from kernelweave._typing import Vector
from kernelweave._wording import listed


def count_samples(X: Any, is_precomputed: bool) -> int:
    """The number of training samples, which also checks that X has a usable form."""
    if is_precomputed:
        return gram_layout(X).views[0].gram_size or 0
    return int(next(iter(as_views(X)[0].values())).shape[0])


def require_aligned(X: Any, **others: Any) -> None:
    """Refuse a Series or DataFrame whose IDs show that its rows are not those of X."""
    ids = X._ids if isinstance(X, Views) else row_labels(X)
    for name, values in others.items():
        require_same_order(ids, values, name)


def as_sample_weight(sample_weight: Any, count: int) -> Vector:
    if sample_weight is None:
        return np.ones(count)
    if np.isscalar(sample_weight):
        sample_weight = np.full(count, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {count} samples.")
    if (weights < 0).any():
        rows = listed(np.flatnonzero(weights < 0))
        raise ValueError(f"sample_weight is negative in rows {rows}. Use 0 to leave a row out.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least two must be positive.")
    return np.ascontiguousarray(weights)


def as_targets(estimator: Any, y: Any, count: int) -> np.ndarray:
    """y as an array with one or two axes, a row for each sample, and nothing missing."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if isinstance(y, pd.Series | pd.DataFrame):
        y = y.astype(object).infer_objects()
    elif isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1:
        # NumPy would turn a NaN among strings into the class "nan".
        y = np.array(y, dtype=object)
    y = np.asarray(densified(y))
    if y.ndim not in (1, 2) or len(y) != count or not y.size:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {count}, and y has the shape "
            f"{y.shape}. Pass one label or value, or one row of them, for each sample."
        )
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must be real.")
    is_bad = ~np.isfinite(y) if y.dtype.kind == "f" else pd.isna(y)
    if is_bad.any():
        raise ValueError(
            f"Input y contains NaN or infinity, in rows {listed(np.unique(is_bad.nonzero()[0]))}. "
            "Leave those samples out."
        )
    return y


def check_features(estimator: Any, X: Any, layout: Layout, *, reset: bool) -> None:
    """Set or check ``n_features_in_`` and ``feature_names_in_``, as scikit-learn does."""
    if layout.is_precomputed:
        is_table = not isinstance(X, list | tuple | Mapping) and np.ndim(X) == 2
        X = next(iter(as_matrices(X).values())) if is_table else None
    elif not layout.is_plain or isinstance(X, Views):
        X = None
    elif not isinstance(X, pd.DataFrame):
        X = next(iter(as_views(X)[0].values()))
    if X is not None and X.ndim == 2:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    elif reset:
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = layout.views[0].gram_size or int(layout.starts[-1])
