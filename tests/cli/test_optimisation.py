from pathlib import Path

import pytest

import hopjax as hj
from hopjax.cli import main


def test_tsp_with_no_file_solves_the_ten_cities(capsys):
    assert main(["tsp"]) == 0
    assert "network alone      2.690671  0.00%" in capsys.readouterr().out
    assert Path("tsp.png").stat().st_size > 5000


def test_tsp_reports_repair_and_polish_apart_and_writes_the_tour(capsys):
    Path("trip.csv").write_text("$a$;0;0\n東京;3;4\nc;0;4\nd;3;0\n", encoding="utf-8")
    options = "--method hopfield-tank --steps 1 --polish --optimum 7 --tour best.tour"
    assert main(["tsp", "trip.csv", *options.split()]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["network", "alone", "no", "tour"] in lines
    assert ["after", "2-opt", "and", "Or-opt", "14", "100.00%"] in lines
    assert hj.tsp.read_tour("best.tour").tolist() in ([0, 2, 1, 3], [0, 3, 1, 2])


def test_maxcut(capsys):
    Path("square").write_text("4 4\n1 2 1\n2 3 1\n3 4 1\n4 1 1\n")
    assert main(["maxcut", "square", "--best-known", "5", "--sides", "sides"]) == 0
    assert "80.00%" in capsys.readouterr().out
    assert Path("sides").read_text().split()[1::2] in (["1", "-1"] * 2, ["-1", "1"] * 2)


@pytest.mark.parametrize("command", ["tsp in --tour in", "maxcut in --sides ./in", "tsp absent"])
def test_an_input_is_never_written_over(command, capsys):
    Path("in").write_text("3 2\n1 2\n2 3\n")
    assert main(command.split()) == 1
    assert "hopjax: error" in capsys.readouterr().err
    assert Path("in").read_text() == "3 2\n1 2\n2 3\n"


def test_qubo(capsys):
    Path("two.qubo").write_text("p qubo 0 2 2 1\n0 0 -1\n1 1 -2\n0 1 3\n")
    assert main(["qubo", "two.qubo", "--bits", "bits"]) == 0
    words = capsys.readouterr().out.split()
    assert "-2" in words and "optimal" in words
    assert Path("bits").read_text() == "0 0\n1 1\n"
