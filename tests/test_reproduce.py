from click.testing import CliRunner

from benchmarks import data
from benchmarks.reproduce.__main__ import NAMES, main


def test_every_experiment_is_listed_with_a_description():
    result = CliRunner().invoke(main, ["--list"], catch_exceptions=False)
    assert [line.partition(": ")[0] for line in result.output.splitlines()] == NAMES
    assert {"table_1", "wavelets", "multiclass"} <= set(NAMES)


def test_one_experiment_runs_by_name_and_keeps_its_tables(datasets, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "TABLE_1", ["liver"])
    arguments = ["table_1", "--repeats", "1", "--output", str(tmp_path)]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    costs = (tmp_path / "table_1_costs.md").read_text(encoding="utf-8")
    assert costs in result.output
    assert costs.count("| liver |") == 4
    assert "liver (241, 91)" in result.output
