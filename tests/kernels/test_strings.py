from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score, train_test_split

import kernelweave as kw
from kernelweave import kernels as k

LETTERS = "ACé\0🧬"


def naive_spectrum(x, z, length):
    first, second = (
        Counter(s[at : at + length] for at in range(len(s) - length + 1)) for s in (x, z)
    )
    return sum(count * second[word] for word, count in first.items())


def naive_degree(x, z, degree, positions):
    return sum(
        2 * (degree - d + 1) / (degree * (degree + 1))
        for d in range(1, degree + 1)
        for at in positions
        if at + d <= len(x) and x[at : at + d] == z[at : at + d]
    )


def strings(shortest, longest):
    return st.lists(st.text(LETTERS, min_size=shortest, max_size=longest), min_size=1, max_size=5)


def with_a_motif(rng, count=120, length=12):
    y, letters = np.arange(count) % 2, rng.choice(list("ACGT"), (count, length))
    letters[y == 1, 5:8] = list("GTA")
    return ["".join(row) for row in letters], y


@given(strings(0, 9), strings(0, 9), st.integers(1, 5))
def test_the_spectrum_kernel_counts_shared_words(A, B, length):
    expected = np.array([[naive_spectrum(x, z, length) for z in B] for x in A])
    norms = [np.array([naive_spectrum(x, x, length) for x in side]) for side in (A, B)]
    np.testing.assert_array_equal(k.Spectrum(length)(A, B), expected)
    np.testing.assert_array_equal(k.Spectrum(length).diagonal(A), norms[0])
    unit = k.Spectrum(length, normalize=True).fit(B)
    expected = expected / np.sqrt(np.maximum(np.outer(*norms), 1))
    np.testing.assert_allclose(unit(A, B), expected)
    if norms[1].any():
        np.testing.assert_allclose(unit.features(A) @ unit.features(B).T, expected)


@given(strings(6, 6), strings(6, 6), st.integers(1, 8), st.integers(0, 5), st.integers(1, 7))
def test_the_weighted_degree_kernel_counts_words_in_place(A, B, degree, start, span):
    kernel, positions = k.WeightedDegree(degree, start, start + span), range(start, start + span)
    expected = [[naive_degree(x, z, degree, positions) for z in B] for x in A]
    np.testing.assert_allclose(kernel(A, B), expected)
    np.testing.assert_allclose(kernel.diagonal(A), kernel(A, A).diagonal())
    fitted = kernel.fit(B)
    np.testing.assert_allclose(fitted.features(A) @ fitted.features(B).T, expected, atol=1e-10)


def test_long_words_do_not_overflow():
    text = "ACGT" * 30
    assert k.Spectrum(100)([text], [text, "T" + text[1:]]).tolist() == [[111, 105]]


@pytest.mark.parametrize("window", [1, 5])
def test_the_kernels_by_position_add_up_to_the_whole(window, rng):
    X, y = with_a_motif(rng, 40)
    family = k.per_position(k.WeightedDegree(), window)
    model = kw.MKLClassifier(family, p=np.inf, normalize=None).fit(X[:30], y[:30])
    whole = kw.MKLClassifier(k.WeightedDegree(), normalize=None).fit(X[:30], y[:30])
    np.testing.assert_allclose(model.combined_kernel(X), k.WeightedDegree()(X, X), atol=1e-12)
    assert model.result_.objective == pytest.approx(whole.result_.objective, rel=2e-4)
    last = "[11]" if window == 1 else "[10:12]"
    assert model.kernel_names_[-1] == f"x0{last}: weighteddegree(degree=3)"


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        pd.Series,
        lambda X: pd.DataFrame({"dna": X}),
        lambda X: kw.Views(dna=X),
        lambda X: kw.Views(dna=X, noise=np.cos(np.arange(len(X)) ** 2)),
    ],
)
def test_the_default_kernels_find_a_motif_in_every_form_of_strings(form, rng):
    X, y = with_a_motif(rng)
    model = kw.MKLClassifier().fit(form(X), y)
    assert "[5]" in model.kernel_names_[model.weights_.argmax()]
    assert cross_val_score(model, form(X), y, cv=2).mean() > 0.9


def test_the_default_kernels_find_a_motif_anywhere_in_strings_of_any_length(rng):
    X, y = with_a_motif(rng, 200, 9)
    X = ["C" * rng.integers(5) + text for text in X]
    model = kw.MKLClassifier().fit(X[:150], y[:150])
    assert all("spectrum" in name for name in model.kernel_names_)
    assert model.score(X[150:], y[150:]) > 0.8


def test_a_column_of_ids_in_a_table_is_not_read_as_sequences(rng):
    X, y = with_a_motif(rng)
    with pytest.raises(ValueError, match=r"'name'.*If they are IDs"):
        kw.MKLClassifier().fit(pd.DataFrame({"name": X, "age": y}), y)


def test_strings_of_another_length_are_refused(rng):
    X, y = with_a_motif(rng, 40)
    model = kw.MKLClassifier(k.per_position(k.WeightedDegree()))
    with pytest.raises(ValueError, match=r"'dna'.*one length.*2, 12.*Spectrum"):
        model.fit(kw.Views(dna=[*X[1:], "AC"]), y)
    with pytest.raises(ValueError, match=r"one length.*12, 13"):
        model.fit(X, y).predict(["A" + X[0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k.Spectrum(0), "k of Spectrum must be an integer of at least 1"),
        (lambda: k.WeightedDegree(start=3, stop=3), "stop of WeightedDegree"),
        (lambda: k.WeightedDegree(start=3).fit(["ACG"]), "no position 3"),
        (lambda: k.Spectrum()("ACGT", ["ACGT"]), "list of strings"),
        (lambda: k.Spectrum()([b"ACGT"], ["ACGT"]), "cannot read the bytes"),
        (lambda: k.per_position(k.Spectrum()), "takes WeightedDegree"),
        (lambda: k.per_position(k.WeightedDegree(), 0), "window must be"),
        (lambda: kw.MKLClassifier(k.Spectrum()).fit(np.eye(4), [0, 1] * 2), "column of strings"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_splice_junctions_are_found_in_raw_sequences(datasets):
    X, y = datasets.load("splice_sequences")
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    model = kw.MKLClassifier(k.per_position(k.WeightedDegree())).fit(X_train, y_train)
    assert model.score(X_test, y_test) >= 0.95
    # The junction is between positions 29 and 30.
    assert model.weights_[25:35].sum() > 0.5
