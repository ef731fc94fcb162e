"""Published files train and predict as they are."""

import os
from pathlib import Path

import pandas as pd
import pytest

import kernelweave as kw

FIXED = "--C 1 --p 1 -o m.kw"


@pytest.fixture
def data(datasets):
    return Path(os.environ["KERNELWEAVE_DATA"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("heart_scale", ""),
        ("a1a", ""),
        ("iris.scale.precomputed", ""),
        ("diabetes.arff", ""),
        ("labor.arff", ""),
        ("heart_Kmatrix.mat", ""),
        ("3Sources.mat", ""),
        ("wpbc.data", "--target V2"),
    ],
)
def test_a_labelled_file_trains_and_beats_its_largest_class(run, real_files, name, options):
    run(f"fit {real_files / name} {options} {FIXED}")
    y = kw.read_views(real_files / name, target=options.split()[1:]).y
    predicted = run.table(f"predict m.kw {real_files / name}")["prediction"]
    assert (predicted == y.to_numpy()).mean() > y.value_counts(normalize=True).max()


def test_a_model_of_three_views_predicts_a_cohort_with_two(run, data):
    train, test = data / "breast_tcga", data / "breast_tcga_test"
    views = " ".join(f"{train}/{view}.csv.gz" for view in ("mrna", "mirna", "protein"))
    run(f"fit {views} --labels {train}/target.csv.gz --target target {FIXED}")
    result = run(f"predict m.kw {test}/mirna.csv.gz {test}/mrna.csv.gz -o p.csv")
    assert "refit without the view 'protein'" in result.stderr
    truth = pd.read_csv(test / "target.csv.gz")["target"]
    assert (pd.read_csv("p.csv")["prediction"] == truth).mean() > 0.8


def test_hallmark_sets_name_the_weights(run, data, real_files):
    folder = data / "breast_tcga"
    files = f"{folder}/mrna.csv.gz --labels {folder}/target.csv.gz"
    result = run(f"fit {files} --gene-sets {real_files}/hallmark.gmt {FIXED}")
    assert "HALLMARK_ESTROGEN_RESPONSE_EARLY (10 of 200 genes)" in result.stdout
    assert "Dropped 23 sets" in result.stderr
