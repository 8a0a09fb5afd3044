"""Two graded units that excite each other with weight 1, under the arctan sigmoid at gain 1.4.
Sixteen starts round the edge of the square of outputs are followed by adaptive steps."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge


def run(key: jax.Array, full: bool) -> xr.Dataset:
    network = hj.continuous.GradedNetwork([[0, 1], [1, 0]], gain=1.4, sigmoid="arctan")
    angles = 2 * np.pi * (np.arange(16) + 0.3) / 16
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    starts = network.potentials(0.9 * ring / np.abs(ring).max(1, keepdims=True))
    path = hj.run(network, starts, hj.continuous.Adaptive(0.1), steps=600, observe=lambda u: u)
    states = np.concatenate([starts[None], path.trace])
    levels = np.linspace(-0.96, 0.96, 121)
    grid = network.potentials(np.stack(np.meshgrid(levels, levels), axis=-1))
    return xr.Dataset(
        {
            "outputs": (("time", "start", "unit"), np.asarray(network.outputs(states))),
            "energy": (("time", "start"), np.asarray(hj.energy(network, states))),
            "landscape": (("second", "first"), np.asarray(hj.energy(network, grid))),
        },
        {"time": 0.1 * np.arange(601), "first": levels, "second": levels},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    rise, end = result.energy.diff("time").max().item(), result.isel(time=-1)
    size, energy = abs(end.outputs), end.energy
    return [
        judge(
            "With symmetric weights the graded energy never rises",
            "never (here: by no more than rounding, 1e-6)",
            f"largest rise {rise:.1e}",
            rise <= 1e-6,
        ),
        judge(
            "The two minima lie inside the square",
            "outputs ±0.572873, energy −0.053010 (computed)",
            f"±{size.mean():.6f}, {energy.mean():.6f}",
            abs(size - 0.572873).max() < 1e-4 and abs(energy + 0.053010).max() < 1e-5,
        ),
    ]
