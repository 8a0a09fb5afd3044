"""Draw the figures, and write the claims and the gallery, from the studies' result files.

A quick result never replaces a full one in the manual.
"""

import argparse
import io
import itertools
import re
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure
from PIL import Image

import hopjax as hj
from studies import FAMILIES, NAMES, RESULTS, module

DOCS = Path("docs")

FIGURES = RESULTS / "figures"
VERDICTS = "holds", "not reproduced", "our own exploration"

INTRODUCTION = """# Claims

What is claimed for these models, beside what hopjax measures. `make figures SIZE=full` writes this
page and its pictures from the result files of `studies/`. Brackets hold 95% intervals over
independent networks. Each verdict comes from a rule in its study, and "here" marks a tolerance of
our own. A rule that was changed after a run says so. The tests give each rule data that contradict
its claim, on which it must fail.

For block-cycle networks (arXiv 2605.24611) we worked from the abstract and a summary. The studies
test its claims, and do not reproduce its figures. Simulation cannot prove an asymptotic claim;
there "holds" means that the sizes run agree with it.
"""
GALLERY = """# Gallery

The figure of each study. Its title leads to the method and the verdicts.

| | |
|---|---|
"""


def draw(name: str, result: xr.Dataset, for_manual: bool) -> None:
    """Write a PDF and a small picture among the results, and perhaps that picture in the manual."""
    drawing, picture = module(name, "paper_figures"), io.BytesIO()
    with hj.plot.style():
        figure = Figure(figsize=drawing.SIZE)
        drawing.draw(result, figure)
        figure.savefig(picture, dpi=100)
        hj.plot.save(FIGURES / f"{name}.pdf", figure)
    # A palette takes a third of the space.
    image = Image.open(picture).convert("RGB").quantize(dither=Image.Dither.NONE)
    for folder in [FIGURES, DOCS / "images"][: 1 + for_manual]:
        with hj.files.replacing(folder / f"{name}.png") as file:
            image.save(file, "PNG", optimize=True)


def write_page(path: Path, text: str) -> None:
    with hj.files.replacing(path) as file:
        file.write(text.encode())


def title_of(name: str) -> str:
    return getattr(module(name), "TITLE", name.replace("_", " ").capitalize())


def link_to(name: str, page: str = "") -> str:
    anchor = re.sub(r"[^\w-]", "", title_of(name).lower().replace(" ", "-"))
    return f"[{title_of(name)}]({page}#{anchor})"


def section(name: str, result: xr.Dataset, images: str) -> str:
    title, study = title_of(name), module(name)
    rows = ["| " + " | ".join(claim) + " |" for claim in study.claims(result)]
    trials = f"; {result.sizes['trial']:,} trials a point" if "trial" in result.sizes else ""
    amended = [f"Changed after a run: {study.AMENDED}\n"] if hasattr(study, "AMENDED") else []
    lines = [
        f"## {title}\n",
        str(study.__doc__),
        f"({result.attrs['size']} size{trials}; seed {result.attrs['seed']})\n",
        *amended,
        "| Claim | Published | Measured | Verdict |\n|---|---|---|---|",
        *rows,
        f"\n![{title}]({images}/{name}.png)\n",
    ]
    return "\n".join(lines)


def claims_page(sections: dict[str, str]) -> str:
    """The sections, by the name of their study, under a table that counts their verdicts."""
    rows = ["| Family | Study | Holds | Not reproduced | Open |\n|---|---|--:|--:|--:|"]
    for family, names in FAMILIES.items():
        for name in (name for name in names if name in sections):
            counts = (str(sections[name].count(f"| {verdict} |") or "") for verdict in VERDICTS)
            rows.append("| " + " | ".join([family, link_to(name), *counts]) + " |")
    kept = [sections[name] for name in NAMES if name in sections]
    return "\n".join([INTRODUCTION, *rows, "", *kept])


def sections_of(page: Path) -> dict[str, str]:
    parts = re.split(r"(?m)^(?=## )", page.read_text(encoding="utf-8") if page.exists() else "")
    by_title = {part.partition("\n")[0][3:]: part.rstrip() + "\n" for part in parts[1:]}
    return {name: by_title[title_of(name)] for name in NAMES if title_of(name) in by_title}


def gallery() -> str:
    cells = [f"![](images/{name}.png) {link_to(name, 'claims.md')}" for name in NAMES]
    pairs = itertools.zip_longest(cells[::2], cells[1::2], fillvalue="")
    return GALLERY + "".join(f"| {left} | {right} |\n" for left, right in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m paper_figures", description=__doc__)
    parser.add_argument("names", nargs="*", help="the figures to draw (default: all)")
    chosen = parser.parse_args().names
    ready = [name for name in NAMES if (RESULTS / f"{name}.nc").exists()]
    if unready := [name for name in chosen if name not in ready]:
        parser.error(f"there is no result for {unready[0]}; run python -m studies first")
    for folder in (FIGURES, DOCS / "images"):
        folder.mkdir(parents=True, exist_ok=True)
    # A study that is not drawn now keeps the section that it has.
    own, manual = sections_of(RESULTS / "claims.md"), sections_of(DOCS / "claims.md")
    for name in chosen or ready:
        result = hj.ensemble.load(RESULTS / f"{name}.nc")
        for_manual = result.attrs["size"] == "full" or "(full size" not in manual.get(name, "")
        draw(name, result, for_manual)
        own[name] = section(name, result, FIGURES.name)
        if for_manual:
            manual[name] = section(name, result, "images")
    write_page(RESULTS / "claims.md", claims_page(own))
    write_page(DOCS / "claims.md", claims_page(manual))
    write_page(DOCS / "gallery.md", gallery())
    print(f"The claims of this run: {RESULTS / 'claims.md'}. Figures as PDF: {FIGURES}")


if __name__ == "__main__":
    main()
