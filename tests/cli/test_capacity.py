import pytest

import hopjax as hj
from hopjax.cli import main

SMALL = [
    "capacity",
    "--units",
    "60",
    "120",
    "--loads",
    "0.05",
    "0.5",
    "0.2",
    "0.3",
    "--networks",
    "4",
]


@pytest.mark.slow
def test_it_writes_a_table_a_result_and_a_figure_and_replaces_no_other_result(tmp_path, capsys):
    assert main(SMALL) == 0
    output, result = capsys.readouterr().out, hj.ensemble.load("capacity.nc")
    row = output.splitlines()[8].split()
    assert row[:4] == ["120", "0.5", "60", f"{result.overlap[1, 3].mean().item():.3f}"]
    assert f"infinite size: {hj.measure.critical_load(result)}" in output
    assert main(SMALL) == main([*SMALL, "--seed", "1", "--loads", "0.5"]) == 0
    assert "No critical load was estimated" in capsys.readouterr().out
    assert hj.ensemble.load("capacity.nc").identical(result)
    assert {p.name for p in tmp_path.iterdir()} == {"capacity.nc", "capacity-2.nc", "capacity.png"}


def test_bad_input_prints_one_line(capsys):
    for arguments in (["--loads", "-1"], ["--units", "99999999"], ["--result", "nowhere/a.nc"]):
        assert main(["capacity", *arguments]) == 1
        assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.slow
def test_another_rule_is_measured_without_hebbs_theory(capsys):
    assert main(["capacity", "--rule", "storkey", "--loads", "0.25", "--networks", "2"]) == 0
    assert "Replica" not in capsys.readouterr().out
    assert hj.ensemble.load("capacity.nc").retrieved.min() > 0.9
