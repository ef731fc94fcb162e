"""The time to read a CSV file, against pandas.read_csv on the same file.

Run it with ``python -m benchmarks.reading``. Times are the process's CPU seconds.
"""

import gc
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kernelweave as kw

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
    """One row of figures for each table."""
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, 10, 10, 0.0)
        read_views(path)  # so that imports are not timed
        for rows, columns, empty in tables:
            write_table(path, rows, columns, empty)
            ours, theirs = cpu_seconds(read_views, path), cpu_seconds(pd.read_csv, path)
            figures.append(
                {
                    "rows": rows,
                    "columns": columns,
                    "empty": empty,
                    "read_views_seconds": ours,
                    "read_csv_seconds": theirs,
                    "ratio": ours / theirs,
                }
            )
    return figures


if __name__ == "__main__":
    print(pd.DataFrame(measure()).round(2).to_string(index=False))
