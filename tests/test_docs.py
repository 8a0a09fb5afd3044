"""The examples in the manual run, each page as one script."""

import re
from pathlib import Path

import jax
import matplotlib
import pytest

from tests.helpers import python

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        exec(compile(EXAMPLES[page], page, "exec"), {"__name__": "example"})


@pytest.mark.slow
def test_the_examples_that_set_a_mesh_run():
    """They must come before any array, and so need a process of their own."""

    def meshed(page):
        return re.findall(r"```py\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)

    python(*meshed("docs/devices.md"))
    example = EXAMPLES["README.md"]
    assert python("\n".join(["import jax", *meshed("README.md"), example])) == python(example)
