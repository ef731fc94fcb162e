"""Preprocessing single views, as a step of a pipeline."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from kernelweave._data.views import Views
from kernelweave._estimators.inputs import require_aligned
from kernelweave._typing import Indices
from kernelweave._wording import suggestion

_WORDS = ("passthrough", "drop")


class PerView(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Apply a scikit-learn transformer to each of some views, and pass the others through.

    In a ``Pipeline`` it is fitted inside each fold, so that choosing or compressing features
    learns nothing from test rows. Samples that lack a view stay without it, and its transformer
    never sees them. Columns keep the names that the transformer gives them.

    Parameters
    ----------
    **transformers : transformer, "passthrough" or "drop"
        One for each view, under its name. Their parameters can be searched, as in ``genes__k``.

    Attributes
    ----------
    transformers_ : dict
        The fitted transformers.

    Examples
    --------
    >>> import kernelweave as kw
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.feature_selection import SelectKBest
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> views = kw.Views(first=X.iloc[:, :8], second=X.iloc[:, 8:])
    >>> list(kw.PerView(first=SelectKBest(k=2)).fit_transform(views, y)["first"])
    ['alcohol', 'flavanoids']
    """

    def __init__(self, /, **transformers: Any) -> None:
        self._transformers = transformers

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Each view's transformer and, with ``deep``, its parameters."""
        parameters = dict(self._transformers)
        for name, transformer in self._transformers.items():
            if deep and hasattr(transformer, "get_params"):
                parameters |= {f"{name}__{k}": x for k, x in transformer.get_params().items()}
        return parameters

    def set_params(self, /, **params: Any) -> Self:
        """Set a view's transformer, or a parameter within one."""
        self._transformers |= {name: x for name, x in params.items() if "__" not in name}
        return super().set_params(**{name: x for name, x in params.items() if "__" in name})

    def fit(self, X: Views, y: Any = None) -> Self:
        """Fit a clone of each transformer on the samples that have its view."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Views, y: Any = None) -> Views:
        """Fit the transformers, and return the transformed views."""
        self._check(X)
        require_aligned(X, y=y)
        fitted, views = dict(self._transformers), dict(X.items())
        for name, transformer in self._transformers.items():
            if not isinstance(transformer, str):
                if not len(rows := _present_rows(X[name])):
                    raise ValueError(f"View {name!r} is absent for every sample. Leave it out.")
                fitted[name] = clone(transformer)
                values = fitted[name].fit_transform(_take(X[name], rows), _take(y, rows))
                views[name] = _as_view(name, values, fitted[name], rows, X.index)
        self.transformers_ = fitted
        return self._without_dropped(X, views)

    def transform(self, X: Views) -> Views:
        """The same samples with those views transformed. A view that X lacks stays absent."""
        check_is_fitted(self)
        _require_views(X)
        views = dict(X.items())
        for name, transformer in self.transformers_.items():
            if name not in X or isinstance(transformer, str):
                continue
            if len(rows := _present_rows(X[name])):
                values = transformer.transform(_take(X[name], rows))
                views[name] = _as_view(name, values, transformer, rows, X.index)
            else:
                del views[name]
        return self._without_dropped(X, views)

    def _check(self, X: Any) -> None:
        _require_views(X)
        for name, transformer in self._transformers.items():
            if name not in X:
                raise ValueError(f"There is no view {name!r}. {suggestion(name, X.keys())}")
            is_usable = hasattr(transformer, "fit_transform") and not isinstance(transformer, type)
            if not (transformer in _WORDS if isinstance(transformer, str) else is_usable):
                raise TypeError(
                    f"View {name!r} needs a transformer, 'passthrough' or 'drop', not "
                    f"{transformer!r:.60}. Wrap a function in FunctionTransformer."
                )

    def _without_dropped(self, X: Views, views: dict[str, Any]) -> Views:
        kept = {name: x for name, x in views.items() if self.transformers_.get(name) != "drop"}
        if not kept:
            raise ValueError("Every view is dropped or absent, which leaves nothing to read.")
        return X._with_views(kept)


def _require_views(X: Any) -> None:
    if not isinstance(X, Views):
        raise TypeError(
            f"PerView takes Views, not a {type(X).__name__}. For the columns of one table, use "
            "scikit-learn's ColumnTransformer."
        )


def _present_rows(view: Any) -> Indices:
    if sparse.issparse(view):
        empty = np.bincount(view.tocoo().row[np.isnan(view.data)], minlength=view.shape[0])
        return np.flatnonzero(empty < view.shape[1])
    is_empty = pd.isna(view)
    return np.flatnonzero(~np.asarray(is_empty if view.ndim == 1 else is_empty.all(axis=1)))


def _take(values: Any, rows: Indices) -> Any:
    if values is None or len(rows) == np.shape(values)[0]:
        return values
    return _safe_indexing(values, rows)


def _as_view(name: str, values: Any, transformer: Any, rows: Indices, index: pd.Index) -> Any:
    """A transformer's output for some rows, with empty rows for the other samples."""
    values = Views({name: values})[name]
    if values.shape[0] != len(rows):
        raise ValueError(
            f"The transformer of view {name!r} turned {len(rows)} rows into {values.shape[0]}."
        )
    if sparse.issparse(values):
        if len(rows) == len(index):
            return values
        places = np.full(len(index), len(rows))
        places[rows] = np.arange(len(rows))
        gap = sparse.csr_array(np.full((1, values.shape[1]), np.nan))
        return sparse.vstack([values, gap], format="csr")[places]
    if values.ndim == 1:
        values = pd.Series(values)
    elif not isinstance(values, pd.DataFrame):
        values = pd.DataFrame(values, columns=_names_out(transformer), copy=False)
    return values.set_axis(rows).reindex(range(len(index))).set_axis(index)


def _names_out(transformer: Any) -> Any:
    try:
        return transformer.get_feature_names_out()
    except AttributeError:
        # A Pipeline has the method even where one of its steps does not.
        return None
