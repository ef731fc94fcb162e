"""The one door for data frames: whatever their make, the code behind it sees plain pandas."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse


def as_pandas(value: Any) -> Any:
    """A frame or series as pandas without Arrow types, and anything else as it is.

    Names, categories and missing values are kept, a lazy frame is collected, and the frames in a
    dict or list are converted too. What has been through once passes again uncopied.
    """
    if isinstance(value, np.ndarray | None):
        return value
    if isinstance(value, pd.DataFrame | pd.Series):
        return _without_arrow_types(value)
    if type(value) is dict:
        return {name: as_pandas(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        holds_frames = any(hasattr(kind, "columns") for kind in set(map(type, value)))
        return list(map(as_pandas, value)) if holds_frames else value
    if type(value).__module__ == "pyarrow.lib" and hasattr(value, "to_pandas"):
        # Narwhals knows neither arrays nor record batches.
        return _without_arrow_types(value.to_pandas(date_as_object=False))
    frame = nw.from_native(value, pass_through=True, allow_series=True)
    if frame is value:
        return value
    if isinstance(frame, nw.LazyFrame):
        return as_pandas(frame.collect().to_native())
    is_series, is_polars = isinstance(frame, nw.Series), frame.implementation.is_polars()
    schema = (frame.to_frame() if is_series else frame).schema if is_polars else {}
    if (types := set(schema.values())) & (too_wide := {nw.Int128(), nw.UInt128()}):
        name = next(name for name, kind in schema.items() if kind in too_wide)
        raise ValueError(
            f"Column {name!r} holds integers of 128 bits, which NumPy lacks. Cast it to Float64 "
            "if they are amounts, or to String if they are IDs or labels."
        )
    if is_series:
        return _without_arrow_types(frame.to_pandas().rename(frame.name or None))
    if len(types) == 1 and types.pop().is_float():
        # For wide frames this is twice as fast.
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return _without_arrow_types(frame.to_pandas())


def _without_arrow_types(table: Any) -> Any:
    if isinstance(table.index.dtype, pd.ArrowDtype):
        table = table.set_axis(pd.Index(_from_arrow(table.index), name=table.index.name))
    if table.ndim == 1:
        is_arrow = isinstance(table.dtype, pd.ArrowDtype)
        return pd.Series(_from_arrow(table), table.index, name=table.name) if is_arrow else table
    if not any(isinstance(dtype, pd.ArrowDtype) for dtype in table.dtypes):
        return table
    columns = {at: _from_arrow(column) for at, (_, column) in enumerate(table.items())}
    return pd.DataFrame(columns, table.index).set_axis(table.columns, axis=1)


def _from_arrow(column: pd.Series | pd.Index) -> Any:
    is_arrow = isinstance(column.dtype, pd.ArrowDtype)
    return (as_pandas(column.array.__arrow_array__()) if is_arrow else column).array


def frame_of(values: Any, index: pd.Index, columns: Any) -> pd.DataFrame:
    """An array or sparse matrix as a frame, in which what the matrix leaves out is zero."""
    if not sparse.issparse(values):
        return pd.DataFrame(values, index, columns, copy=False)
    # Some releases of pandas' own from_spmatrix take it for NaN.
    table = pd.DataFrame.sparse.from_spmatrix(values, index, columns)
    if all(dtype.fill_value == 0 for dtype in set(table.dtypes)):
        return table
    arrays = [column.array.copy() for _, column in table.items()]
    for array in arrays:
        array.fill_value = 0.0
    return pd.DataFrame(dict(enumerate(arrays)), index).set_axis(table.columns, axis=1)
