"""Model files of format 1 keep loading, with the same predictions.

The files are frozen. Running this module writes only those that do not exist yet.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kernelweave as kw
from kernelweave import kernels as k

FOLDER = Path(__file__).with_name("models")
STEPS = np.arange(30.0)
CLASSES = np.array(list("abc"))[STEPS.astype(int) % 3]
# Formulas, since the numbers that a generator draws may change between versions of NumPy.
TABLE = pd.DataFrame(
    {"u": np.sin(STEPS), "v": np.cos(2.1 * STEPS), "w": STEPS % 3 + np.sin(3 * STEPS)}
)
VIEWS = kw.Views(
    table=TABLE,
    mixed=pd.DataFrame({"site": list("xy") * 15, "age": np.where(STEPS % 7, STEPS, np.nan)}),
    counts=sparse.csr_array((STEPS[:, None] + 1) % [2, 3, 5]),
    reads=["ACGT"[i % 3] + "ACGT"[i % 4] + "GT" + "ACGT"[i // 8] for i in range(30)],
)
STACK = np.dstack([np.exp(-np.abs(np.subtract.outer(c, c))) for c in TABLE.to_numpy().T])
EVERY_KERNEL = [
    k.per_column([k.Gaussian(view="table"), k.Polynomial(2)]),
    k.per_group(k.Linear(view="table"), {"both": ["u", "v"]}),
    k.per_pair(k.Gaussian(view="table")),
    k.per_band(k.Gaussian(view="table")),
    k.Denoised(k.Laplacian(view="table"), 0.9),
    2 * k.Cosine(view="table") + k.Gaussian(view="mixed"),
    k.Wavelet(view="table", columns="u"),
    k.Precomputed(STACK[:, :, 2]),
    k.ChiSquared(view="counts"),
    k.Intersection(view="counts"),
    k.Tanimoto(view="counts"),
    k.Spectrum(2, view="reads"),
    k.per_position(k.WeightedDegree(2, view="reads"), 3),
]
CASES = {
    "classifier": (kw.MKLClassifier(multiclass="ovo", covariates="u"), TABLE, CLASSES),
    "regressor": (kw.MKLRegressor(landmarks=9, random_state=0), TABLE[["u", "v"]], TABLE["w"]),
    "one-class": (kw.MKLOneClass(), TABLE, None),
    "fda": (kw.MKFDA("precomputed", p=2), STACK, CLASSES),
    "classifier-cv": (kw.MKLClassifierCV(cv=2), TABLE, CLASSES),
    "regressor-cv": (kw.MKLRegressorCV(cv=2, loss="squared"), TABLE[["u", "v"]], TABLE["w"]),
    "fda-cv": (kw.MKFDACV(cv=2, ps=[1, 2], denoise="auto"), TABLE, CLASSES),
    "every-kernel": (
        kw.MKLClassifier(EVERY_KERNEL, p=2, normalize="diagonal", missing="impute"),
        VIEWS,
        CLASSES,
    ),
}


def outputs(model, X):
    methods = ("predict", "decision_function", "predict_proba", "transform", "contributions")
    found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    return found | {"weights": model.weights_, "names": np.array(model.kernel_names_)}


@pytest.mark.parametrize("name", CASES)
def test_a_released_file_gives_its_old_answers(name):
    model, (unfitted, X, _) = kw.load(FOLDER / f"{name}.kw"), CASES[name]
    assert type(model) is type(unfitted)
    found = outputs(model, X)
    for method, expected in np.load(FOLDER / f"{name}.npz").items():
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found[method], expected, rtol=1e-7, atol=1e-7)
        else:
            np.testing.assert_array_equal(found[method], expected)


def test_every_estimator_has_a_released_file():
    estimators = {name for name in kw.__all__ if name.startswith("MK")}
    assert {type(model).__name__ for model, _, _ in CASES.values()} == estimators


if __name__ == "__main__":
    for name, (model, X, y) in CASES.items():
        if not (FOLDER / f"{name}.kw").exists():
            kw.save(model.fit(X, y), FOLDER / f"{name}.kw")
            np.savez_compressed(FOLDER / f"{name}.npz", **outputs(model, X))
