"""Telling the user how a fit is going, and how it ended."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning

from kernelweave.solvers._result import Iteration, Result, Status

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
        lines.append(
            f"iteration {len(lines) + 1}: objective {entry.objective:.6g}, gap {entry.gap:.1e} "
            f"(tol {tol:g}), {len(entry._active)} kernels, {entry.seconds:.2f} s"
        )
        (status.update if is_live else console.print)(lines[-1])

    is_live = (console.is_terminal or console.is_jupyter) and verbose < 2
    with console.status("building the kernels") as status:
        yield report
    if is_live and lines:
        console.print(lines[-1])


def warn_if_short(result: Result, tol: float) -> None:
    """Say so when a run stopped short of its tolerance."""
    if result.status != Status.CONVERGED:
        warnings.warn(
            f"Stopped after {result.n_iter} iterations and {result.seconds:.3g} s at gap "
            f"{result.gap:.1e} (tol {tol:g}). {_ADVICE[result.status]}",
            ConvergenceWarning,
            stacklevel=2,
        )
