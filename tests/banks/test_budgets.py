"""Memory and time are promises, whoever sets them."""

import sys
import time
import tracemalloc
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import kernelweave as kw
from kernelweave import kernels as k
from kernelweave._banks import headroom
from kernelweave._banks.resources import Resources
from kernelweave._model import time_limit
from tests.oracles import small_problem

MB = 10**6


def peak_of(job):
    """The most bytes that a job had allocated, whether or not it wrote to them."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("kernel", "rank"), [(k.Linear(), 1), (k.Gaussian(stretch=2), 20)])
def test_factors_reserve_about_the_rank_that_they_have(kernel, rank, rng):
    X = rng.normal(size=(300, 1500))
    recipe = kw.MKLClassifier(k.per_column(kernel))._recipe()
    recipe.prepare(X[:, :3], np.ones(300), Resources(10**10))
    peak = peak_of(lambda: recipe.prepare(X, np.ones(300), Resources(10**10)))
    assert peak < (10 + 3 * rank) * X.nbytes


def test_columns_that_there_is_just_room_to_factor_keep_to_the_budget(rng):
    X, recipe = rng.normal(size=(5000, 300)), kw.MKLClassifier(k.per_column(k.Linear()))._recipe()
    recipe.prepare(X[:, :3], np.ones(5000), Resources(10**10))
    found, budget = [], Resources(110 * MB)
    peak = peak_of(lambda: found.append(recipe.prepare(X, np.ones(5000), budget)))
    assert [type(store).__name__ for store, _ in found[0].bank.parts] == ["ColumnStore"]
    assert peak < budget.memory


@pytest.mark.parametrize("kernel", [k.Gaussian(), k.Polynomial()], ids=str)
def test_a_wide_view_is_not_copied_beyond_the_budget(kernel, rng):
    X = rng.normal(size=(1200, 3000)).astype(np.float32)
    recipe, weights = kw.MKLClassifier(kernel)._recipe(), np.ones(len(X))
    expected = recipe.prepare(X, weights, Resources(10**9)).bank
    found = []
    peak = peak_of(lambda: found.append(recipe.prepare(X, weights, Resources(40 * MB)).bank))
    assert peak < 1.3 * 40 * MB
    a = rng.normal(size=(len(X), 1))
    np.testing.assert_allclose(found[0].quadratic_forms(a), expected.quadratic_forms(a), rtol=1e-9)


def test_columns_that_compiled_loops_cannot_hold_are_refused_at_once(rng):
    X = rng.normal(size=(1000, 1000))
    with pytest.raises(ValueError, match=r"1,000 columns of 1,000 rows needs at least 16 MB"):
        kw.MKLClassifier(k.Laplacian(), max_memory="10MB").fit(X, X[:, 0] > 0)


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit binds memory on Linux alone")
@pytest.mark.parametrize(("kind", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_the_default_budget_respects_ulimit(kind, used):
    import resource

    kind = getattr(resource, kind)
    before = resource.getrlimit(kind)
    limit = getattr(psutil.Process().memory_info(), used) + 200 * MB
    resource.setrlimit(kind, (limit, before[1]))
    try:
        budget = Resources.of(None).memory
    finally:
        resource.setrlimit(kind, before)
    assert budget == pytest.approx(100 * MB, rel=0.1)


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/slurm/job/step",
            {
                "slurm/job/step/memory.max": "max",
                "slurm/job/memory.max": "300000000",
                "slurm/job/memory.stat": "anon 100000000\nfile 190000000",
            },
        ),
        (
            "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/",
            {
                "memory/memory.limit_in_bytes": "300000000",
                "memory/memory.stat": "cache 190000000\nrss 5\ntotal_rss 100000000",
            },
        ),
    ],
    ids=["v2, limited above", "v1, in a container"],
)
def test_the_default_budget_respects_a_cgroup(own, files, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(headroom, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(headroom, "_GROUPS", tmp_path)
    monkeypatch.setattr(headroom, "_limiting_groups", headroom._limiting_groups.__wrapped__)
    assert Resources.of(None).memory == 100 * MB


def test_the_default_budget_is_a_threads_share_of_a_dask_workers_limit():
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "dashboard_address": None, "n_workers": 1, "silence_logs": 50}
    limit = 2 * psutil.Process().memory_info().rss + 400 * MB
    with distributed.Client(threads_per_worker=8, memory_limit=limit, **local) as client:
        inside = client.submit(lambda: Resources.of(None).memory).result()
        assert Resources.of(None).memory > inside
    assert inside == pytest.approx((limit - psutil.Process().memory_info().rss) / 16, rel=0.2)


@dataclass(frozen=True)
class Slow(k.Kernel):
    """A Gaussian kernel that moves a clock on by a microsecond for each value."""

    clock: SimpleNamespace

    def __call__(self, A, B):
        self.clock.now += 1e-6 * len(A) * len(B)
        return k.Gaussian(1.5)(A, B)

    def diagonal(self, A):
        return np.ones(len(A))


@pytest.mark.parametrize(("max_time", "is_approximate"), [(7, True), (600, False)])
def test_landmarks_stand_in_for_kernels_that_max_time_cannot_build(
    max_time, is_approximate, monkeypatch, recwarn
):
    clock = SimpleNamespace(now=time.perf_counter())
    monkeypatch.setattr(time_limit, "perf_counter", lambda: clock.now)
    X, _, y = small_problem(2400)
    began, kernels = clock.now, [Slow(clock), k.Gaussian(columns=0)]
    model = kw.MKLClassifier(kernels, max_time=max_time, tol=0.1, random_state=0).fit(X, y)
    assert clock.now - began < max_time
    assert model.result_.approximate == is_approximate
    assert any("are approximated on" in str(w.message) for w in recwarn) == is_approximate
    assert model.score(*small_problem(300, seed=1)[::2]) > 0.75


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_landmarks_stand_in_for_an_eigendecomposition_that_max_time_cannot_hold():
    X, _, y = small_problem(4000)
    model = kw.MKLClassifier(k.Denoised(k.Gaussian(), 0.9), max_time=2, max_memory="100MB")
    with pytest.warns(UserWarning, match="max_time does not leave"):
        assert model.fit(X, y).result_.approximate
