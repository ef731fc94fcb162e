"""The command that reruns the papers' experiments."""

import pkgutil
import time
from importlib import import_module
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import reproduce

NAMES = [name for _, name, _ in pkgutil.iter_modules(reproduce.__path__) if name[0] != "_"]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES), metavar="[NAME]...")
@click.option("--list", "only_list", is_flag=True, help="Describe the experiments, and run none.")
@click.option("--repeats", type=click.IntRange(1), help="Splits or runs, in place of the defaults.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/reproduce",
    show_default=True,
    help="The folder for tables and pictures.",
)
def main(names, only_list, repeats, output):
    """Rerun the named experiments of the papers, or all of them, on one thread."""
    for name in names or NAMES:
        experiment = import_module(f"{reproduce.__name__}.{name}")
        print(f"{name}: {experiment.__doc__.splitlines()[0]}", flush=True)
        if not only_list:
            output.mkdir(parents=True, exist_ok=True)
            began = time.process_time()
            print()
            with threadpool_limits(1):
                experiment.run(reproduce.Runner(output, repeats))
            print(f"{name} took {time.process_time() - began:.0f} s of CPU time.\n", flush=True)


if __name__ == "__main__":
    main()
