"""From the shared options to the data and an estimator that is ready to fit."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

import kernelweave as kw
from kernelweave._cli.display import notice
from kernelweave._cli.kernel_file import read_kernel_file
from kernelweave._cli.pathways import pathway_kernels
from kernelweave._data.cells import cells_of
from kernelweave._io.dataset import Dataset, read_dataset
from kernelweave._io.request import Request
from kernelweave._wording import counted, listed, suggestion
from kernelweave.kernels._presets import PRESETS

_LOSSES: dict[str, dict[str, Any]] = {
    "svm": {},
    "logistic": {"loss": "logistic"},
    "ridge": {"loss": "squared"},
}


@dataclass(frozen=True)
class Job:
    data: Dataset
    estimator: Any

    def fit(self) -> Any:
        """The estimator, fitted on all rows, and able to read further files like these."""
        self.estimator.fit(self.data.X, self.data.y)
        self.estimator._files = self.data._recipe
        return self.estimator


def request_of(options: dict[str, Any]) -> Request:
    """The reading that some options ask for."""
    if options["no_id"] and options["id"]:
        raise ValueError("Pass --id or --no-id, and not both.")
    given = {field.name: options[field.name] for field in fields(Request) if field.name in options}
    given["files"] = [(None, file) for file in options["files"]]
    given["id"] = None if options["no_id"] else options["id"]
    given["transpose"] = options["transpose"] or options["transpose_view"]
    return Request(**given)


def prepare(options: dict[str, Any]) -> Job:
    """Read the files that `options.job_options` name, say what they hold, and set up the model."""
    kernels = _named_kernels(options["kernels"])
    data = read_dataset(request_of({**options, "precomputed": kernels == "precomputed"}))
    notice(*data.notes)
    if data.task is None:
        first = next(iter(data.X.items()))[1]
        hint = (
            f" The last columns are {listed(first.columns[-3:])}."
            if hasattr(first, "columns")
            else ""
        )
        raise ValueError(f"Say what to predict, with --target NAME.{hint}")
    settings = {"covariates": data.covariates, "kernels": _kernels(kernels, data, options)}
    if not isinstance(data.X, dict):
        settings["missing"] = "impute"
        notice(*_gaps(data.X))
    settings |= {name: options[name] for name in ("max_time", "max_memory")}
    return Job(data, _estimator(data.task, options, settings))


def _named_kernels(choice: str | None) -> Any:
    if choice is None or choice in PRESETS:
        return choice
    if not choice.casefold().endswith(".toml"):
        hint = suggestion(choice, [*filter(None, PRESETS), "FILE.toml"])
        raise ValueError(f"--kernels has no set {choice!r}. {hint}")
    return read_kernel_file(choice)


def _kernels(kernels: Any, data: Dataset, options: dict[str, Any]) -> Any:
    if isinstance(data.X, dict):
        if kernels not in (None, "precomputed") or options["gene_sets"]:
            raise ValueError(
                "The files hold kernel matrices, so leave out --kernels and --gene-sets."
            )
        return "precomputed"
    if options["gene_sets"] is None:
        return kernels
    if kernels not in (None, "linear"):
        raise ValueError(
            "--gene-sets goes with the default kernels or --kernels linear. In a TOML file, give "
            'a kernel per = "group" and groups = "FILE.gmt".'
        )
    return pathway_kernels(options["gene_sets"], data, options["min_genes"], kernels == "linear")


def _gaps(X: kw.Views) -> list[str]:
    """What will be imputed, which the library does only when asked."""
    lines = []
    for name, view in X.items():
        values = cells_of(name, view).values
        if sparse.issparse(values):
            empty = np.bincount(values.tocoo().row[np.isnan(values.data)], minlength=len(X))
        else:
            empty = np.isnan(values).sum(axis=1)
        absent = empty == max(2, values.shape[1])
        cells = int(empty[~absent].sum())
        counts = {"empty cell": cells, "absent row": int(absent.sum())}
        if found := [counted(count, noun) for noun, count in counts.items() if count]:
            lines.append(f"Imputing {' and '.join(found)} of view {name!r} from the training rows.")
    return lines


def _estimator(task: str, options: dict[str, Any], settings: dict[str, Any]) -> Any:
    model, given = options["model"], {n: options[n] for n in ("C", "p", "nu") if options[n]}
    if task == "one-class":
        if "C" in given or model != "svm":
            raise ValueError("--task one-class takes --nu and --p, and neither --C nor --model.")
        return kw.MKLOneClass(**given, **settings)
    if "nu" in given:
        raise ValueError("--nu is for --task one-class. Other tasks take --C.")
    if task == "regression" and model == "logistic":
        raise ValueError(f"--model {model} is for classes, and the task is regression. See --task.")
    estimator = kw.MKLRegressor if task == "regression" else kw.MKLClassifier
    return estimator(**given, **_LOSSES[model], **settings)
