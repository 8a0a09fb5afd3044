"""Studies write result files, and figures and claims come from those files alone."""

import sys

import paper_figures.__main__ as figures
import studies.__main__ as runner
from studies import NAMES, module


def test_a_study_becomes_a_figure_and_rows_of_claims(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["command", "four_units"])
    runner.main()
    figures.main()
    page = (tmp_path / "docs/claims.md").read_text(encoding="utf-8")
    assert "| 12 orders each | 12 and 12 (exact) | holds |" in page
    assert (tmp_path / "docs/images/four_units.png").stat().st_size > 5000
    assert (tmp_path / "results/figures/four_units.pdf").read_bytes().startswith(b"%PDF")
    assert "| classic | [Four units](#four-units) | 2 |  |  |" in page


def test_a_quick_result_never_replaces_a_full_one_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for size in ("full", "quick"):
        monkeypatch.setattr(sys, "argv", ["command", "four_units", "--size", size])
        runner.main()
        monkeypatch.setattr(sys, "argv", ["command"])
        figures.main()
    assert "(full size" in (tmp_path / "docs/claims.md").read_text(encoding="utf-8")
    assert "(quick size" in (tmp_path / "results/claims.md").read_text(encoding="utf-8")


def test_every_study_has_a_figure():
    for name in NAMES:
        assert callable(module(name).claims) and callable(module(name, "paper_figures").draw)
