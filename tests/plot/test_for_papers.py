"""Heat maps, labels of one's own, and fonts."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

CELLS = np.arange(12.0).reshape(3, 2, 2)
VALUES = xr.DataArray(
    CELLS, {"noise": [0.4, 0.1, 0.2], "rule": ["a$", "b$"], "trial": [0, 1]}, name="rate"
)


def test_a_heat_map_puts_each_mean_at_its_parameters(tmp_path):
    labels = {"noise": r"$\eta$", "rate": "$R$"}
    ax = hj.plot.heat_map(VALUES, "noise", "rule", Figure().subplots(), labels=labels)
    (mesh,) = ax.collections
    np.testing.assert_array_equal(mesh.get_array(), CELLS.mean(2)[[1, 2, 0]].T)
    np.testing.assert_allclose(mesh.get_coordinates()[0, :, 0], [0.05, 0.15, 0.3, 0.5])
    assert (ax.get_xlabel(), mesh.colorbar.ax.get_ylabel()) == tuple(labels.values())
    hj.plot.save(tmp_path / "map.pdf", ax)
    content = (tmp_path / "map.pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content


def test_a_curve_takes_a_statistic_and_labels():
    def largest(values):
        return values.max("trial")

    labels = {"rule": "$r$", "value": "most"}
    ax = hj.plot.curve(VALUES, "noise", Figure().subplots(), statistic=largest, labels=labels)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [5, 9, 1])
    assert (ax.get_legend().get_title().get_text(), ax.get_ylabel()) == ("$r$", "most")
    ax = hj.plot.curve(VALUES, "noise", Figure().subplots(), labels=labels | {"noise": "$p$"})
    assert ax.get_xlabel() == "$p$"
