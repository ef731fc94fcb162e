"""Frames of any make give the same model as plain pandas."""

import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import kernelweave as kw
from kernelweave._data.frames import as_pandas, frame_of

MAKES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda table: pl.from_pandas(table).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow from polars": lambda table: pl.from_pandas(table).to_arrow(),
    "arrow batch": pa.RecordBatch.from_pandas,
    "pandas on arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "nullable pandas": lambda table: table.convert_dtypes(),
}
each_make = pytest.mark.parametrize("make", MAKES.values(), ids=MAKES)


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.normal(50, 10, 60),
            "visits": rng.integers(0, 9, 60),
            "site": rng.choice(["north", "south", "east"], 60),
            "grade": pd.Categorical(rng.choice(["1", "2", "10"], 60)),
            "code": rng.choice(["01", "02", "1"], 60),
            "smokes": pd.array(rng.random(60) < 0.5, dtype="boolean"),
        }
    )
    y = pd.Series(np.where((table.site == "north") ^ (table.age > 55), "ill", "well"), name="y")
    return table.mask(rng.random(table.shape) < 0.05), y


def fitted(X, y):
    return kw.MKLClassifier(missing="impute").fit(X, y)


@each_make
def test_a_view_keeps_its_names_categories_and_gaps(patients, make):
    table, y = patients
    expected, model = fitted(kw.Views(a=table), y), fitted(kw.Views(a=make(table)), y)
    assert model.kernel_names_ == expected.kernel_names_
    reversed_columns = kw.Views(a=make(table.iloc[:, ::-1]))
    assert_allclose(model.decision_function(reversed_columns), expected.decision_function(table))


def test_text_that_pandas_read_into_arrow_is_a_category(patients):
    table, y = patients
    text = table.to_csv(index=False)
    plain = pd.read_csv(io.StringIO(text))
    arrow = pd.read_csv(io.StringIO(text), dtype_backend="pyarrow")
    assert_allclose(
        fitted(arrow, y).decision_function(arrow), fitted(plain, y).decision_function(plain)
    )


@each_make
def test_dates_are_refused_by_name(make):
    table = pd.DataFrame({"x": [1.0, 2, 3, 4], "seen": pd.date_range("2020", periods=4)})
    with pytest.raises(ValueError, match="Column 'seen' of view 'a' has the type"):
        fitted(kw.Views(a=make(table)), [0, 1, 0, 1])


def test_ids_that_arrow_holds_still_align_the_views():
    first = pd.DataFrame({"x": [1.0, 2.0]}, pd.Index(["ann", "bob"], name="id"))
    second = first[::-1].set_axis(first.index[::-1].astype(pd.ArrowDtype(pa.string())))
    X = kw.Views(a=pa.table(first), b=second)
    pd.testing.assert_frame_equal(X["a"], first)
    pd.testing.assert_frame_equal(X["b"], first)


def test_the_types_that_only_polars_has_are_kept():
    table = as_pandas(
        pl.DataFrame(
            {
                "stage": pl.Series(["II", None], dtype=pl.Enum(["II", "I"])),
                "pair": pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Int8, 2)),
                "day": [datetime.date(2020, 1, 1), None],
            }
        )
    )
    assert list(table["stage"].cat.categories) == ["II", "I"]
    assert np.stack(table["pair"]).tolist() == [[1, 2], [3, 4]]
    assert table["day"].dtype.kind == "M"
    assert table.isna().sum().tolist() == [1, 0, 1]


def test_integers_that_numpy_cannot_hold_are_refused_by_name():
    column = pl.Series("reads", [1, 2], dtype=pl.Int128)
    for table in (column, pl.DataFrame([pl.Series("age", [1.0, 2.0]), column]).lazy()):
        with pytest.raises(ValueError, match="'reads' holds integers of 128 bits"):
            as_pandas(table)


def test_plain_pandas_passes_uncopied(patients):
    assert all(as_pandas(value) is value for value in patients)


@each_make
def test_a_single_table_is_matched_by_its_names(patients, make):
    table, y = patients
    model = fitted(make(table), pl.from_pandas(y))
    assert list(model.feature_names_in_) == list(table)
    assert_allclose(model.decision_function(make(table)), fitted(table, y).decision_function(table))
    with pytest.raises(ValueError, match="same order"):
        model.predict(make(table.iloc[:, ::-1]))


@pytest.mark.parametrize(
    "run",
    [
        lambda X, y, groups, weights: (
            kw.MKLClassifierCV(Cs=[1, 9], ps=[1], cv=2, missing="impute")
            .fit(X, y, groups=groups, sample_weight=weights)
            .decision_function(X)
        ),
        lambda X, y, groups, weights: (
            kw.MKFDACV(alphas=[1], ps=[2], missing="impute").fit(X, y).transform(X)
        ),
        lambda X, y, groups, weights: (
            kw.regularization_path(
                kw.MKLClassifier(missing="impute"), X, y, Cs=[1, 9], sample_weight=weights
            ).weights
        ),
        lambda X, y, groups, weights: kw.evaluate(
            kw.MKLClassifier(missing="impute"), X, y, groups=groups, cv=2
        ).scores.select_dtypes("number"),
    ],
    ids=["tuning", "fisher", "path", "evaluate"],
)
@pytest.mark.parametrize(
    ("make", "column"),
    [("lazy polars", pl.from_pandas), ("arrow", pa.array)],
    ids=["polars", "arrow"],
)
def test_targets_groups_and_weights_come_through_the_same_door(patients, run, make, column):
    table, y = patients
    others = y, pd.Series(list("abcdef") * 10), pd.Series(np.arange(60) % 3 + 1.0)
    assert_allclose(run(MAKES[make](table), *map(column, others)), run(table, *others))


@each_make
def test_given_matrices_may_be_frames_of_any_make(patients, make, rng):
    matrices = [pd.DataFrame(np.cov(rng.normal(size=(60, 9)))).add_prefix("p") for _ in "ab"]
    model, given = kw.MKLClassifier("precomputed"), list(map(make, matrices))
    expected = model.fit(matrices, patients[1]).decision_function(matrices)
    assert_allclose(model.fit(given, patients[1]).decision_function(given), expected)


@pytest.mark.parametrize("fisher", [kw.MKFDA(), kw.MKFDACV(alphas=[1], ps=[2])])
def test_a_projection_under_set_output_keeps_the_ids(rng, fisher):
    ids = [f"p{row}" for row in range(20)]
    X = kw.Views(a=pd.DataFrame(rng.normal(size=(20, 3)), ids))
    fisher.set_output(transform="pandas")
    assert list(fisher.fit_transform(X, [0, 1] * 10).index) == ids
    assert list(fisher.transform(X[::-1]).index) == ids[::-1]


def test_a_sparse_frame_has_zeros_whatever_pandas_fills_it_with(monkeypatch):
    def with_gaps(values, index, columns):
        table = pd.DataFrame(values.toarray(), index, columns)
        return table.where(table != 0).astype(pd.SparseDtype(float, np.nan))

    monkeypatch.setattr(pd.DataFrame.sparse, "from_spmatrix", with_gaps)
    values = np.array([[0, 2.0], [3, 0]])
    table = frame_of(sparse.csr_array(values), pd.Index(["a", "b"]), ["x", "y"])
    assert (table.to_numpy().tolist(), table.sparse.density) == (values.tolist(), 0.5)
