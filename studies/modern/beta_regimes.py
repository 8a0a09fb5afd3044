"""Nine patterns on the unit circle, in three groups of three. Each is a cue, and is followed to its
fixed point at each β."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

TITLE = "The regimes of β"
ANGLES = (np.pi / 2 + 2 * np.pi * np.arange(3)[:, None] / 3 + [-0.4, 0, 0.4]).ravel()
PATTERNS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def run(key: jax.Array, full: bool) -> xr.Dataset:
    betas, levels = 2 ** np.arange(-1, 7.1, 0.25), np.linspace(-1.25, 1.25, 101)

    def settle(beta: jax.Array) -> tuple[jax.Array, ...]:
        memory = hj.modern.Memory(PATTERNS, beta)
        ends = hj.recall(memory, PATTERNS, max_steps=20_000).state
        path = hj.run(memory, PATTERNS, steps=20, observe=lambda q: hj.energy(memory, q)).trace
        landscape = hj.energy(memory, np.stack(np.meshgrid(levels, levels), axis=-1))
        return ends, *hj.modern.classify(memory, ends)[:2], landscape, path

    ends, kind, size, landscape, path = map(np.asarray, jax.vmap(settle)(betas))
    return xr.Dataset(
        {
            "end": (("beta", "pattern", "axis"), ends),
            "kind": (("beta", "pattern"), kind),
            "group_size": (("beta", "pattern"), size),
            "landscape": (("beta", "y", "x"), landscape),
            "rise": np.diff(path, axis=1).max(),
            "patterns": (("pattern", "axis"), PATTERNS),
        },
        {"beta": betas, "x": levels, "y": levels},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    ranges = [
        result.beta.values[(result.kind == kind.value).all("pattern")] for kind in hj.modern.Kind
    ]
    spans = [f"{r.min():.3g} to {r.max():.3g}" if r.size else "none" for r in ranges]
    return [
        judge(
            "As β falls, fixed points are single patterns, then groups, then the global mean",
            "in that order",
            f"β from {spans[0]}; from {spans[1]}; from {spans[2]}",
            all(r.size for r in ranges) and (result.kind.diff("beta") <= 0).all(),
        ),
        judge(
            "The update never raises the energy",
            "never (here: by no more than rounding, 1e-6)",
            f"largest rise {result.rise.item():.1e}",
            result.rise <= 1e-6,
        ),
    ]
