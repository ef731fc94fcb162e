"""What the plots of a study share, and its forms of the plots that also take a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from kernelweave.plot._drawing import COLOURS, PLAIN, axes, largest, name_rows, shortened


def is_study(candidate: Any) -> bool:
    # Studies draw on this package, so it cannot import their class.
    return hasattr(candidate, "_found")


def findings(study: Any) -> Any:
    if not is_study(study):
        raise TypeError(f"This plot takes the Study that evaluate returns, not {study!r:.60}.")
    return study._found


def dots(ax: Axes, values: Any, row: int) -> None:
    """A dot for each split, spread out across a row so that equal values show."""
    offsets = np.linspace(-0.26, 0.26, len(values))
    ax.plot(values, row + offsets, "o", color="0.45", markersize=2.6, alpha=0.5, markeredgewidth=0)


def interval(ax: Axes, estimate: Sequence[float], row: int, colour: str) -> None:
    value, low, high = estimate
    ax.plot([low, high], [row, row], color=colour, linewidth=2, solid_capstyle="butt", zorder=3)
    ax.plot(value, row, "o", color=colour, markersize=6.5, markeredgecolor="white", zorder=4)


def name_columns(ax: Axes, names: Sequence[str]) -> None:
    is_short = len(names) * max(len(line) for name in names for line in name.split("\n")) <= 42
    labels = list(names if is_short else map(shortened, names))
    ax.set_xticks(
        range(len(names)), labels, fontsize="small", rotation=90 * (not is_short), **PLAIN
    )
    ax.tick_params(axis="x", length=0)


def inset_legend(
    ax: Axes, handles: Sequence[Any], names: Sequence[str], place: Any, **layout: Any
) -> None:
    # Matplotlib would drop a label that starts with an underscore, so the names go in afterwards.
    box = ax.legend(
        handles, ["name"] * len(names), frameon=False, fontsize="small", loc=place, **layout
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)


def weights_by_split(study: Any, top: int, ax: Axes | None, level: str = "kernel") -> Axes:
    """Mean shares as bars, with a dot for each split."""
    shares = findings(study).importance.shares(level)
    means = shares.mean().to_numpy()
    shown = largest(means, top)
    ax = axes(ax, (5.0, 1.0 + 0.26 * len(shown)))
    ax.barh(range(len(shown)), means[shown], color=COLOURS[3], height=0.72)
    for row, column in enumerate(shown if len(shares) > 1 else ()):
        dots(ax, shares.iloc[:, column], row)
    name_rows(ax, shares.columns[shown])
    ax.set_xlabel("share of the weight")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return ax


def gaps_by_split(study: Any, smallest: float, ax: Axes | None) -> Axes:
    """The gap during each split's final fit, and the tolerance."""
    found = findings(study)
    ax = axes(ax, (5.0, 3.0))
    for fold in found.folds:
        steps, gaps = np.arange(1, len(fold.gaps) + 1), np.maximum(fold.gaps, smallest)
        ax.plot(
            steps,
            gaps,
            "o-",
            color=COLOURS[0],
            alpha=max(len(found.folds) ** -0.3, 0.3),
            markersize=2.5,
            linewidth=0.9,
        )
    line = ax.axhline(found.design.final.tol, color=COLOURS[1], linewidth=1, linestyle="--")
    inset_legend(ax, [line], ["tolerance"], "upper right")
    ax.set(yscale="log", xlabel="iteration", ylabel="relative duality gap")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return ax
