"""The four rows of XOR are stored as patterns of three units. With the inputs clamped, the output
is started at each sign, and must end right in all eight cases."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

TITLE = "XOR"
ROWS = np.array([[-1, -1, -1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]])


def run(key: jax.Array, full: bool) -> xr.Dataset:
    cues, powers = np.stack([ROWS, ROWS * [1, 1, -1]]), np.arange(1, 7)
    dynamics = hj.Synchronous(tie="keep", clamped=[True, True, False])
    networks = [[hj.modern.DenseMemory(ROWS, n, r) for n in powers] for r in (False, True)]
    right = [[(hj.recall(n, cues, dynamics).state == ROWS).all() for n in row] for row in networks]
    margin = [[(n.fields(ROWS) * ROWS)[:, 2].min() for n in row] for row in networks]
    dims = "shape", "power"
    return xr.Dataset(
        {"solved": (dims, np.array(right)), "margin": (dims, np.array(margin))},
        {"shape": ["plain", "rectified"], "power": powers},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    plain, rectified = (result.power.values[row].tolist() for row in result.solved.values)
    return [
        judge("Plain powers solve XOR if odd and at least 3", "[3, 5]", plain, plain == [3, 5]),
        judge(
            "Rectified powers solve it from 2",
            "[2, 3, 4, 5, 6]",
            rectified,
            rectified == [2, 3, 4, 5, 6],
        ),
    ]
