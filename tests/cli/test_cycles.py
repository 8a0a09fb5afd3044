import math
import re

import pytest

import hopjax as hj
from hopjax.cli import main


@pytest.mark.slow
def test_it_prints_exact_numbers_and_the_recovery(tmp_path, capsys):
    assert main(["cycles", "20000", "--lengths", "prime", "--in-degree", "5"]) == 0
    output, primes = capsys.readouterr().out, hj.cycles.prime_lengths(20_000 // 99)
    assert f"Cycles of words: {math.prod((2**p - 2) // p + 2 for p in primes)} " in output
    assert math.prod(primes) % int(re.search(r"random word: (\d+)", output)[1]) == 0
    assert "Back on its cycle" in output and (tmp_path / "cycles.png").exists()


def test_it_says_when_noise_wins(capsys):
    assert main(["cycles", "--noise", "0.5"]) == 0
    assert "Not recovered" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments", [["3"], ["--in-degree", "4"], ["--noise", "2"], [str(10**12)]]
)
def test_bad_input_prints_one_line(arguments, capsys):
    assert main(["cycles", *arguments]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
