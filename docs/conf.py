"""Sphinx settings. The source folder is the repository, so that links work in both places."""

from importlib.metadata import version as version_of
from typing import Any

project, release = "hopjax", version_of("hopjax")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
html_theme, html_title, html_show_copyright = "furo", "hopjax", False
myst_heading_anchors = 3
default_role = "code"
napoleon_use_ivar, napoleon_attr_annotations = True, False
autodoc_default_options = {
    "members": True,
    "inherited-members": "Dynamics,Network,Module,IntEnum,Enum,int,tuple",  # but not from these
}
autodoc_mock_imports = ["dimod"]
autodoc_inherit_docstrings = False
autodoc_typehints = "none"  # shapes in full would bury the names; each entry links to its source
autodoc_preserve_defaults = True


def _drop_filler(*event: Any) -> None:
    """Python gives each field of a named tuple a docstring that says nothing."""
    lines = event[-1]
    lines[:] = [line for line in lines if not line.startswith("Alias for field")]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _drop_filler)
