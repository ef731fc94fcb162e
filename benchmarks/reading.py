"""`kw.read_views` on CSV files with IDs, labels and numbers of four decimals.

Every cell is checked, which costs little on wide tables and more on long, narrow ones.
"""

import gc
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kernelweave as kw
from benchmarks.timing import Figure

#: Rows, columns of numbers, and the share of empty cells. The pairs differ tenfold in rows.
TABLES = (
    (50, 50_000, 0.0),
    (500, 50_000, 0.0),
    (500, 50_000, 0.1),
    (50_000, 20, 0.0),
    (500_000, 20, 0.0),
)


def write_table(path, rows, columns, empty):
    """IDs, numbers with four decimals and a label, drawn from a pool to keep the writing quick."""
    random = np.random.default_rng(0)
    pool = np.char.mod("%.4f", random.normal(5, 2, 100_000)).astype(object)
    pool[: int(empty * len(pool))] = "NA"
    with path.open("w") as file:
        print("id", *(f"gene{number}" for number in range(columns)), "label", sep=",", file=file)
        for row in range(rows):
            cells = ",".join(pool[random.integers(len(pool), size=columns)])
            print(f"s{row},{cells},{'ab'[row % 2]}", file=file)


def cpu_seconds(read, path):
    gc.collect()
    start = time.process_time()
    read(path)
    return time.process_time() - start


def read_views(path):
    return kw.read_views(path, target="label", verbose=False)


def measure(tables=TABLES):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, 10, 10, 0.0)
        read_views(path)  # so that imports are not timed
        for rows, columns, empty in tables:
            write_table(path, rows, columns, empty)
            ours, theirs = cpu_seconds(read_views, path), cpu_seconds(pd.read_csv, path)
            case = f"{rows:,} rows × {columns:,} columns" + f", {empty:.0%} empty" * bool(empty)
            target = 2 if (rows, columns) == (500, 50_000) else None
            yield Figure(case, ours, theirs, "`pandas.read_csv`", target)
