"""The papers' experiments, one to a module. ``python -m benchmarks.reproduce`` runs them.

An experiment is a public module of this package with a function ``run(runner)``, and the first
line of its docstring describes it. It hands its tables and pictures to the `Runner`.
"""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Runner:
    """How thoroughly to run, and where the results go."""

    folder: Path
    #: The number of splits or runs that was asked for, in place of each experiment's own.
    asked_repeats: int | None = None

    def repeats(self, default):
        """How many splits or runs to make."""
        return self.asked_repeats or default

    def table(self, name, frame):
        """Print a DataFrame of formatted cells in Markdown, and keep that as NAME.md."""
        rows = [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]
        text = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
        print(text, flush=True)
        (self.folder / f"{name}.md").write_text(text, encoding="utf-8")

    def figure(self, width, height):
        """An empty figure of a size in inches, which needs no display."""
        return Figure(figsize=(width, height), layout="constrained")

    def picture(self, name, figure):
        """Keep a figure as NAME.png."""
        figure.savefig(path := self.folder / f"{name}.png", dpi=90, metadata={"Software": None})
        print(f"Wrote {path}\n", flush=True)


def mean_and_spread(values, digits=1):
    """A table's cell, such as ``65.9 ± 2.3``, from a pandas Series."""
    spread = f" ± {values.std():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"
