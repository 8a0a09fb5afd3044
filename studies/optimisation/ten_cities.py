"""Hopfield and Tank's ten cities under each method, with its own defaults. A trial is one restart.
The pictures follow the first restart of the default method, and the first valid one of 1985."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

METHODS = ["hopfield-tank", "talavan-yanez", "chaotic", "annealed"]
FILMED = {"hopfield-tank": [1, 25, 50, 100, 4000], "annealed": [1, 80, 160, 260, 510]}
OPTIMUM = 2.690671


def run(key: jax.Array, full: bool) -> xr.Dataset:
    cities, restarts = hj.tsp.ten_cities(), 1000 if full else 100
    runs = {m: hj.tsp.solve(cities, key=key, method=m, restarts=restarts) for m in METHODS}
    films = []
    for method, steps in FILMED.items():
        chosen = jax.random.split(key, restarts)[runs[method].restart_valid.argmax()]
        film = hj.tsp.relax(cities, key=chosen, method=method, observe=lambda outputs: outputs)
        films.append(film.trace[np.array(steps) - 1])
    return xr.Dataset(
        {
            "valid": (("network", "trial"), [run.restart_valid for run in runs.values()]),
            "length": (("network", "trial"), [run.restart_lengths for run in runs.values()]),
            "outputs": (("filmed", "frame", "city", "position"), np.stack(films)),
            "step": (("filmed", "frame"), list(FILMED.values())),
            "tour": ("position", runs["annealed"].tour),
        },
        {"network": METHODS, "filmed": list(FILMED)},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    valid = {m: estimate(result.valid.sel(network=m)) for m in METHODS}
    optimal = result.valid & (result.length < OPTIMUM + 1e-6)
    best = {m: estimate(optimal.sel(network=m)) for m in METHODS}
    mean = result.length.where(result.valid).mean("trial")
    random = 10 * hj.tsp.ten_cities().distances.sum() / 90
    first, derived = (mean.sel(network=m).item() for m in METHODS[:2])
    return [
        judge(
            "The 1985 constants reach a tour unreliably",
            "0.15 to 0.20 in repeats of the experiment",
            valid["hopfield-tank"],
            valid["hopfield-tank"].low <= 0.2 and valid["hopfield-tank"].high >= 0.15,
        ),
        judge(
            "The tours that they do reach are short",
            f"well under a random tour's {random:.2f} (here: nearer the optimum, {OPTIMUM:.2f})",
            f"mean {first:.2f}",
            first < (random + OPTIMUM) / 2,
        ),
        judge(
            "Derived penalties make every run a tour",
            "always",
            f"{valid['talavan-yanez']}; mean length {derived:.2f}",
            valid["talavan-yanez"].value == 1,
        ),
        judge(
            "Chaotic annealing finds the optimum",
            "0.99 or more",
            best["chaotic"],
            best["chaotic"].value >= 0.99,
        ),
        judge(
            "The default solver finds the optimum",
            "our target: within 32 restarts",
            f"in {best['annealed']} of restarts",
            optimal.sel(network="annealed")[:32].any(),
        ),
    ]
