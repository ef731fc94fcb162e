import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import kernelweave as kw
from kernelweave import kernels as k
from kernelweave import plot
from tests.oracles import KERNELS, small_problem

X, TARGET, SIGNS = small_problem(60)
THREE = np.array(["$a", "b$^$", "c"])[np.digitize(TARGET, [-0.5, 0.5])]
AWKWARD = ["cost $\\frac$ in $", "_hidden", "a\\$b$x_$"]


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


@pytest.fixture(scope="module")
def model():
    return kw.MKLClassifier(KERNELS).fit(X, SIGNS)


@pytest.fixture(scope="module")
def path():
    return kw.regularization_path(kw.MKLClassifier(KERNELS), X, SIGNS, Cs=[10, 0.1, 1])


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_bars_are_the_positive_weights_in_order_with_their_names(model, ax):
    assert plot.weights(model, ax=ax) is ax
    pairs = sorted(zip(model.weights_, model.kernel_names_, strict=True), reverse=True)
    shown = zip([bar.get_width() for bar in ax.patches], texts(ax.get_yticklabels()), strict=True)
    assert list(shown) == [pair for pair in pairs if pair[0] > 0]


def test_of_800_kernels_the_largest_show_apart_and_the_title_says_what_they_hold(rng):
    wide = rng.normal(size=(60, 800))
    model = kw.MKLClassifier("linear", p=2).fit(wide, SIGNS)
    with mpl.rc_context({"backend": "agg"}):
        ax = plot.weights(model)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    mpl.pyplot.close(ax.figure)
    assert len(boxes) == 20
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert f"{np.sort(model.weights_)[-20:].sum() / model.weights_.sum():.1%}" in ax.get_title()


@pytest.mark.parametrize(("multiclass", "first"), [("ovr", "$a"), ("ovo", "$a vs b$^$")])
def test_unshared_weights_are_a_heat_map_by_problem(multiclass, first, ax):
    model = kw.MKLClassifier(KERNELS, share_weights=False, multiclass=multiclass).fit(X, THREE)
    plot.weights(model, ax=ax).figure.draw_without_rendering()
    rows = [model.kernel_names_.index(name) for name in texts(ax.get_yticklabels())]
    np.testing.assert_array_equal(ax.images[0].get_array(), model.weights_[:, rows].T)
    assert texts(ax.get_xticklabels())[0] == first


def test_curves_follow_the_history_of_the_chosen_problem(ax):
    model = kw.MKLClassifier(KERNELS, share_weights=False).fit(X, THREE)
    plot.weights_by_iteration(model, top=1, problem=2, ax=ax)
    own, best = [e for e in model.result_.history if e.problem == 2], model.weights_[2].argmax()
    assert ax.lines[0].get_ydata().tolist() == [entry.weights[best] for entry in own]
    assert texts(ax.get_legend().get_texts())[0] == model.kernel_names_[best]


def test_convergence_draws_each_models_gaps(model, ax):
    other = kw.MKLClassifier(KERNELS, solver="silp").fit(X, SIGNS)
    plot.convergence({"one": model, "other": other}, x="seconds", ax=ax)
    assert ax.lines[1].get_xydata().tolist() == [[e.seconds, e.gap] for e in other.result_.history]
    assert texts(ax.get_legend().get_texts()) == ["one", "other"]


def test_the_path_is_drawn_in_the_order_of_c(path, ax):
    plot.path(path, top=1, ax=ax)
    best = path.weights.sum(axis=0).argmax()
    assert ax.lines[0].get_xdata().tolist() == [0.1, 1, 10]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), path.weights[[1, 2, 0], best])
    plot.kernel_counts(path, ax=ax)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), path.n_kernels[[1, 2, 0]])


@pytest.mark.parametrize("draw", [plot.weights, plot.weights_by_iteration, plot.path])
def test_names_stay_text(draw, ax):
    model = kw.MKLClassifier({name: k.Gaussian(columns=c) for c, name in enumerate(AWKWARD)}, p=2)
    subject = (
        kw.regularization_path(model, X, SIGNS, [1]) if draw is plot.path else model.fit(X, SIGNS)
    )
    with mpl.rc_context({"svg.fonttype": "none"}):
        draw(subject, ax=ax).figure.savefig(svg := io.StringIO(), format="svg")
    assert all(f">{name}<" in svg.getvalue() for name in AWKWARD)


def test_long_names_that_differ_at_their_ends_stay_apart(ax):
    table = pd.DataFrame(X, columns=[f"{'regulation of ' * 9}pathway {c}" for c in range(3)])
    plot.weights(kw.MKLClassifier(k.per_column(k.Gaussian(1.0)), p=2).fit(table, SIGNS), ax=ax)
    labels = texts(ax.get_yticklabels())
    assert len(set(labels)) == 3
    assert max(map(len, labels)) < 60


def test_a_search_around_a_pipeline_is_looked_into(model, ax):
    search = GridSearchCV(make_pipeline(model), {"mklclassifier__C": [1.0]}, cv=2).fit(X, SIGNS)
    assert plot.weights(search, ax=ax).patches[0].get_width() == model.weights_.max()


def test_mistakes_are_named(model, path, ax):
    evidence = kw.MKLClassifier(KERNELS, weighting="evidence").fit(X, SIGNS)
    for error, message, call in [
        (NotFittedError, "not fitted", lambda: plot.weights(kw.MKLClassifier(), ax=ax)),
        (TypeError, "not SVC", lambda: plot.convergence(SVC(), ax=ax)),
        (TypeError, "regularization_path", lambda: plot.path(model, ax=ax)),
        (ValueError, "top must", lambda: plot.weights(model, top=0, ax=ax)),
        (ValueError, "one set of weights", lambda: plot.path(path, problem=1, ax=ax)),
        (ValueError, "'seconds'", lambda: plot.convergence(model, x="time", ax=ax)),
        (ValueError, "no duality gap", lambda: plot.convergence(evidence, ax=ax)),
    ]:
        with pytest.raises(error, match=message):
            call()
