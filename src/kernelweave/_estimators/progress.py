"""Telling the user how a fit is going, and how it ended."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import isnan
from typing import TypeVar

from sklearn.exceptions import ConvergenceWarning

from kernelweave.solvers._result import Iteration, Result, Status

T = TypeVar("T")

_ADVICE = {
    Status.MAX_ITER: "The model is usable; raise max_iter to go on.",
    Status.MAX_TIME: "The model is usable; raise max_time to go on.",
    Status.STALLED: (
        "Rounding errors keep it from going on. Raise tol or, if the gap is large, standardise "
        "the data and lower C."
    ),
}


@contextmanager
def iteration_display(verbose: int, tol: float) -> Iterator[Callable[[Iteration], None] | None]:
    """Show each iteration on standard error: live in a terminal or notebook, else a line each."""
    if not verbose:
        yield None
        return
    from rich.console import Console

    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    lines: list[str] = []

    def report(entry: Iteration) -> None:
        gap = "" if isnan(entry.gap) else f"gap {entry.gap:.1e} (tol {tol:g}), "
        lines.append(
            f"iteration {len(lines) + 1}: objective {entry.objective:.6g}, {gap}"
            f"{len(entry._active)} kernels, {entry.seconds:.2f} s"
        )
        (status.update if is_live else console.print)(lines[-1])

    is_live = (console.is_terminal or console.is_jupyter) and verbose < 2
    with console.status("building the kernels") as status:
        yield report
    if is_live and lines:
        console.print(lines[-1])


def with_progress(steps: Iterable[T], total: int, what: str, verbose: int) -> Iterable[T]:
    """The same steps, with a progress bar on standard error if one is wanted."""
    if not verbose:
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, f"{total} {what}", total, console=Console(stderr=True))


def warn_if_any_short(results: Sequence[Result], tol: float, where: str) -> None:
    """Say once how many of several runs stopped short of their tolerance."""
    if short := [result for result in results if result.status != Status.CONVERGED]:
        worst = max(short, key=lambda result: result.gap)
        warnings.warn(
            f"{len(short)} of the {len(results)} fits {where} stopped early, the worst at gap "
            f"{worst.gap:.1e} (tol {tol:g}). {_ADVICE[worst.status]}",
            ConvergenceWarning,
            stacklevel=2,
        )


def warn_if_short(result: Result, tol: float) -> None:
    """Say so when a run stopped short of its tolerance."""
    if result.status != Status.CONVERGED:
        measure = "stationarity" if isnan(result.gap) else "gap"
        warnings.warn(
            f"Stopped after {result.n_iter} iterations and {result.seconds:.3g} s at {measure} "
            f"{getattr(result, measure):.1e} (tol {tol:g}). {_ADVICE[result.status]}",
            ConvergenceWarning,
            stacklevel=2,
        )
