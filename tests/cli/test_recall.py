import re

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import hopjax as hj
from hopjax.cli import main
from hopjax.cli.recall import damage_and_recall


@pytest.fixture
def digits():
    names = [f"{digit}.png" for digit in range(10)]
    for name, image in zip(names, load_digits().images, strict=False):
        Image.fromarray((image * 255 / 16).astype(np.uint8)).save(name)
    return names


def table(output):
    return [re.split(r"\s{2,}", line) for line in output.split("\n\n")[1].splitlines()[1:]]


@pytest.mark.slow
def test_the_defaults_recall_correlated_letters_where_hebb_does_not(capsys):
    assert main(["recall"]) == 0
    rows = table(capsys.readouterr().out)
    assert [(row[0], row[2], row[4], row[5]) for row in rows] == [
        (letter, "0", "fixed point", letter) for letter in "ABCDEFGH"
    ]
    assert all(70 < int(row[1]) < 140 for row in rows)
    assert np.asarray(Image.open("recall.png")).std() > 0
    assert main(["recall", "--rule", "hebbian"]) == 0
    assert all(row[5].startswith("none") for row in table(capsys.readouterr().out))


@pytest.mark.slow
def test_digits_are_restored_over_a_hundred_seeds(digits):
    patterns = hj.patterns.read(digits)
    network = hj.classic.projection(patterns)
    outcomes = [damage_and_recall(network, patterns, 0.1, seed) for seed in range(100)]
    states = np.array([outcome.result.state for outcome in outcomes])
    assert (states == np.asarray(patterns)).all(-1).mean() >= 0.95
    assert all((np.diff(outcome.energies, axis=0) <= 0).all() for outcome in outcomes)


@pytest.mark.slow
def test_an_inverted_picture_is_named_so(digits, capsys):
    main(["recall", *digits, "--noise", "1"])
    assert [row[5] for row in table(capsys.readouterr().out)] == [f"{d} inverted" for d in digits]


@pytest.mark.slow
def test_names_stay_text(tmp_path, capsys):
    (tmp_path / "named.csv").write_text("$\\frac$,1,0,1,0\n_猫\x1b,1,1,0,0\n", encoding="utf-8")
    assert main(["recall", "named.csv", "--noise", "0", "-o", "figure.svg"]) == 0
    assert [row[0] for row in table(capsys.readouterr().out)] == ["$\\frac$", "_猫\\x1b"]
    assert (tmp_path / "figure.svg").read_text(encoding="utf-8").count("1. $\\frac$") == 2


def test_no_picture_of_the_users_is_overwritten(digits, tmp_path, capsys):
    original = (tmp_path / "0.png").read_bytes()
    (tmp_path / "recall.png").write_bytes(original)
    assert main(["recall", *digits]) == main(["recall", *digits, "-o", "0.png"]) == 1
    assert (tmp_path / "0.png").read_bytes() == (tmp_path / "recall.png").read_bytes() == original
    assert main(["recall", *digits, "-o", "recall.png"]) == 0
    capsys.readouterr()
    assert main(["recall", *digits, "recall.png"]) == 0
    assert len(table(capsys.readouterr().out)) == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.png"], "missing.png: No such file"),
        (["."], "holds no pictures"),
        (["--noise", "10"], "--noise must be from 0 to 1"),
        (["--size", "0"], "--size must be from 1"),
        (["-o", "nowhere/figure.png"], "no folder nowhere"),
        (["-o", "figure.doc"], "End its name with"),
    ],
)
def test_bad_input_prints_one_line(arguments, message, capsys):
    assert main(["recall", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("hopjax: error: ") and message in line


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["dense", "exponential", "modern"])
def test_the_dense_and_modern_models_restore_the_letters(rule, capsys):
    assert main(["recall", "--rule", rule]) == 0
    assert "Restored exactly: 8 of 8" in capsys.readouterr().out


@pytest.mark.slow
def test_the_modern_model_keeps_grey_levels(capsys):
    ramp = np.linspace(0, 1, 256).reshape(16, 16)
    for name, top in {"dim": 140, "bright": 255}.items():  # alike once thresholded
        Image.fromarray((top * ramp).astype(np.uint8)).save(f"{name}.png")
    np.savetxt("levels.csv", 16 * ramp.T.reshape(1, -1), delimiter=",")
    files = ["dim.png", "bright.png", "levels.csv"]
    expected = np.reshape([140 / 255 * ramp, ramp, ramp.T], (3, -1))
    np.testing.assert_allclose(hj.patterns.read(files, grey=True), 2 * expected - 1, atol=0.01)
    assert main(["recall", *files, "--rule", "modern"]) == 0
    assert "Restored exactly: 3 of 3" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "holds"), [("probability-flow", True), ("diluted", False)])
def test_a_rule_says_what_it_could_not_store(rule, holds, capsys):
    assert main(["recall", "--rule", rule, "--size", "16"]) == 0
    assert ("could not store" in capsys.readouterr().out) != holds


@pytest.mark.slow
def test_the_modern_rule_keeps_colours(tmp_path, capsys):
    """In grayscale these two would be one picture."""
    colours = {"red": (255, 0, 0), "green": (0, 130, 0)}
    for name, colour in colours.items():
        Image.new("RGB", (5, 4), colour).save(tmp_path / f"{name}.png")
    files = [str(tmp_path / f"{name}.png") for name in colours]
    gallery = hj.patterns.read_gallery(files, colour=True)
    assert gallery.shape == (4, 5, 3)
    np.testing.assert_allclose(
        gallery.patterns[:, :3], np.array([*colours.values()]) / 127.5 - 1, atol=1e-6
    )
    assert main(["recall", *files, "--rule", "modern", "-o", str(tmp_path / "out.png")]) == 0
    assert "2 of 2" in capsys.readouterr().out
