"""Keeping a fit to the threads that ``n_jobs`` allows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from kernelweave._banks.resources import Resources
from kernelweave._estimators.parameters import require_number


def resources_for(max_memory: float | str | None, n_jobs: int | None) -> Resources:
    """Check and read those two parameters."""
    if not isinstance(max_memory, str):
        require_number("max_memory", max_memory, above=0, optional=True)
    require_number("n_jobs", n_jobs, whole=True, optional=True)
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0. Use None for one thread, or -1 for all.")
    threads = n_jobs or 1
    return Resources.of(max_memory, threads if threads > 0 else max(cpu_count() + 1 + threads, 1))


@contextmanager
def limited(resources: Resources) -> Iterator[None]:
    """Hold BLAS to the same number of threads, since more slow its many small calls down."""
    with _controller().limit(limits=resources.threads, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
