"""Each command says how it read a file, and takes the option that a refusal asks for."""

from pathlib import Path

import pytest

from hopjax.cli import main

CASES = Path(__file__).parent.parent / "files" / "cases"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "option", "reading"),
    [
        ("tsp cities/legs.csv --steps 1", "--columns km", "distances listed in column 3 (km)"),
        ("maxcut graphs/thousands-mark.txt --steps 9", "--decimal .", "Read as a Gset file"),
        ("recall patterns/label-first.csv", "--layout label-first", "labelled by the first column"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(command, option, reading, capsys):
    name, file, *rest = command.split()
    assert main([name, str(CASES / file), *rest]) == 1
    assert option.split()[0] in capsys.readouterr().err
    assert main([name, str(CASES / file), *rest, *option.split()]) == 0
    assert reading in capsys.readouterr().out


@pytest.mark.slow
def test_one_grid_is_read_as_rows_with_a_word_on_how_to_get_a_picture(capsys):
    file = str(CASES / "patterns/one-grid.txt")
    assert main(["recall", file]) == 0
    printed = capsys.readouterr().out
    assert "one pattern of 3 units a row" in printed and "--shape" in printed
    assert main(["recall", file, "--shape", "3", "3"]) == 0
    assert "Stored 1 of 3 x 3" in capsys.readouterr().out
