import io
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from kernelweave._cli import main


class Terminal:
    """Runs commands in an empty folder."""

    def __call__(self, command, status=0):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def error(self, command):
        """The one message of a user's mistake."""
        result = self(command, status=2)
        assert result.stdout == ""
        return result.stderr.partition("Error: ")[2]

    def table(self, command):
        return pd.read_csv(io.StringIO(self(command).stdout))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Terminal()


@pytest.fixture
def cohort(run):
    """The files genes.csv, noise.csv and clinic.csv, each in its own order. g0 sets the class."""
    random = np.random.default_rng(0)
    ids = pd.Index([f"s{number}" for number in range(60)], name="id")
    genes = pd.DataFrame(random.normal(size=(60, 6)), ids).add_prefix("g")
    genes["g0"] += np.sign(genes["g0"])
    noise = pd.DataFrame(random.normal(size=(60, 3)), ids).add_prefix("n")
    clinic = pd.DataFrame(
        {
            "outcome": np.where(genes["g0"] > 0, "ill", "well"),
            "level": 3 * genes["g0"],
            "age": random.integers(30, 80, 60),
            "site": random.choice(["north", "south"], 60),
            "subject": [f"p{number // 2}" for number in range(60)],
        },
        ids,
    )
    genes.to_csv("genes.csv")
    noise[::-1].to_csv("noise.csv")
    clinic.sample(frac=1, random_state=0).to_csv("clinic.csv")
    return {"genes": genes, "noise": noise, "clinic": clinic}
