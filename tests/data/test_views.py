import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import small_problem

VALUES, _, SIGNS = small_problem(30)
IDS = [f"p{row}" for row in range(30)]
MRNA = pd.DataFrame(VALUES[:, :2], IDS, ["TP53", "BAX"])
PROTEIN = pd.DataFrame(VALUES[:, 2:], IDS, ["TP53"])
Y = pd.Series(SIGNS, IDS)


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def test_rows_are_aligned_by_id_and_a_name_in_two_views_stays_distinct():
    model = kw.MKLClassifier(k.per_column(k.Gaussian(1.0)))
    expected = model.fit(VALUES, SIGNS).weights_
    model.fit(kw.Views(mrna=MRNA, protein=shuffled(PROTEIN)), Y)
    np.testing.assert_allclose(model.weights_, expected)
    labels = [name.partition(":")[0] for name in model.kernel_names_]
    assert labels == ["mrna/TP53", "mrna/BAX", "protein/TP53"]


def test_samples_that_only_later_tables_have_come_last_with_empty_rows_elsewhere():
    X = kw.Views(mrna=MRNA[2:], protein=PROTEIN[:-1])
    assert list(X.index) == IDS[2:] + IDS[:2]
    assert X["mrna"].isna().all(axis=1).tolist() == [False] * 28 + [True] * 2
    assert X["protein"]["TP53"].isna().idxmax() == "p29"


@pytest.mark.parametrize(
    "key", [slice(3, 9, 2), [7, 3, 3], np.arange(30) % 7 == 0, (np.array([-1, 2]), ...), Y > 0, 4]
)
def test_slicing_takes_the_same_rows_of_every_kind_of_view(key):
    X = kw.Views(table=MRNA, array=VALUES, thin=sparse.coo_array(VALUES), words=IDS)[key]
    rows = np.atleast_1d(np.arange(30)[key])
    assert X.shape == (len(rows), 4)
    assert list(X.index) == list(X["words"]) == [IDS[row] for row in rows]
    for values in (X["table"].to_numpy(), X["array"], X["thin"].toarray()):
        np.testing.assert_array_equal(values[:, :2], VALUES[rows, :2])


def test_a_default_index_is_not_ids_even_after_slicing():
    first, second = pd.DataFrame(VALUES), pd.DataFrame(VALUES[::-1])
    X = kw.Views(first=first.iloc[[5, 1, 9, 2]], second=second[:4])
    np.testing.assert_array_equal(X["second"], second[:4])
    X_train, _ = train_test_split(kw.Views(first=first), random_state=0)
    y = pd.Series(SIGNS[X_train.index])
    assert kw.MKLClassifier(C=100).fit(X_train, y).score(X_train, y) == 1


def test_named_integer_ids_are_aligned():
    index = pd.Index(range(100, 130), name="id")
    X = kw.Views(mrna=MRNA.set_axis(index), protein=shuffled(PROTEIN.set_axis(index)))
    np.testing.assert_array_equal(X["protein"], PROTEIN)


@pytest.mark.parametrize("X", [kw.Views(mrna=MRNA), MRNA], ids=["views", "frame"])
def test_labels_or_weights_in_another_order_are_an_error_and_never_reordered(X):
    model = kw.MKLClassifier()
    with pytest.raises(ValueError, match=r"another order.*X\.align\(y\)"):
        model.fit(X, shuffled(Y))
    with pytest.raises(ValueError, match=r"X\.align\(y\)"):
        cross_val_score(model, X, shuffled(Y), error_score="raise")
    with pytest.raises(ValueError, match=r"IDs of sample_weight"):
        model.fit(X, Y, shuffled(Y.abs()))
    with pytest.raises(ValueError, match=r"IDs of y differ"):
        model.fit(X, Y).score(X, Y.rename(str.upper))


def test_align_reorders_and_leaves_out_further_samples():
    X = kw.Views(mrna=MRNA[:20])
    pd.testing.assert_series_equal(X.align(shuffled(Y)), Y[:20])
    with pytest.raises(ValueError, match="no row for the samples 'p0'"):
        X.align(Y[1:])
    with pytest.raises(ValueError, match="30 rows with 20 samples"):
        X.align(SIGNS)


def test_a_list_of_names_selects_views_and_nothing_makes_an_array_of_them():
    X = kw.Views(mrna=MRNA, values=VALUES)[["values"]]
    assert (list(X.keys()), list(X.index)) == (["values"], IDS)
    with pytest.raises(TypeError, match="PerView"):
        StandardScaler().fit(X)


def test_views_pickle_and_describe_themselves():
    X = pickle.loads(pickle.dumps(kw.Views({"the genes": MRNA}, words=IDS)))
    assert repr(X) == "Views(30 samples; the genes: 2 columns, words: objects)"


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ({}, "at least one view"),
        ({1: VALUES}, "must be strings"),
        ({"a": "genes.csv"}, "'a' is a str"),
        ({"a": set(IDS)}, "'a' is a set"),
        ({"a": VALUES, "b": VALUES[1:]}, "'a' has 30, 'b' has 29"),
        ({"a": MRNA, "b": MRNA.rename(str.upper)}, "no ID in common: 'p0'.*'P0'"),
        ({"a": MRNA, "b": MRNA.iloc[[1, 1, 2]]}, "'b' has duplicate IDs: 'p1'"),
        ({"a": MRNA[:3].set_axis([4, 2, 7]), "b": MRNA[:3].set_axis([2, 7, 5])}, "rename_axis"),
    ],
)
def test_views_that_cannot_be_matched_are_refused(views, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kw.Views(views)


def test_a_misspelt_view_gets_a_suggestion():
    X = kw.Views(mrna=MRNA, protein=PROTEIN)
    with pytest.raises(KeyError, match="Did you mean 'mrna'"):
        X["mRNA"]
    with pytest.raises(ValueError, match="Did you mean 'protein'"):
        kw.MKLClassifier(k.Linear(view="proteins")).fit(X, Y)
    model = kw.MKLClassifier(missing="impute").fit(X, Y)
    with pytest.raises(ValueError, match="views 'proteins', but the model was fitted on"):
        model.predict(kw.Views(mrna=MRNA, proteins=PROTEIN))


def test_views_are_matched_by_name_in_prediction():
    model = kw.MKLClassifier().fit(kw.Views(mrna=MRNA, protein=PROTEIN), Y)
    np.testing.assert_array_equal(
        model.decision_function(kw.Views(protein=PROTEIN, mrna=MRNA)),
        model.decision_function(kw.Views(mrna=MRNA, protein=PROTEIN)),
    )
    with pytest.raises(ValueError, match="Pass X as Views"):
        model.predict(VALUES)
