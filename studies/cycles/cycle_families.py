"""Four families at equal n, with every state followed by a census: dense rings of 3-unit blocks
with the longest period; independent random weights; the single orbit; and a Hebbian sequence of n/4
patterns. Noise tolerance is the probability that a state on the longest cycle, with one unit
flipped, rejoins it in phase within 100 steps."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

FAMILIES = {
    "block cycle": lambda key, n: hj.cycles.dense(hj.cycles.longest_lengths(n // 3), 3),
    "random": hj.cycles.random_asymmetric,
    "single orbit": lambda key, n: hj.cycles.single_orbit(n),
    "sequence": lambda key, n: hj.cycles.sequence(hj.patterns.random(key, n // 4, n)),
}
RANDOM_FAMILIES = ("random", "sequence")
AMENDED = "any tolerance below 1 counted as no protection."


def survey(network: hj.Network) -> tuple[int, int, float]:
    census = hj.measure.census(network)
    state = census.state[census.period.argmax()]
    starts = np.vstack([state, state * (1 - 2 * np.eye(network.n_units, dtype=np.int8))])
    ends = np.asarray(hj.run(network, starts, steps=100).state)
    return len(census.period), census.period.max(), (ends[1:] == ends[0]).all(1).mean()


def run(key: jax.Array, full: bool) -> xr.Dataset:
    sizes, trials = ([9, 12, 15, 21], 20) if full else ([9, 12, 15], 10)
    values = np.zeros((3, len(FAMILIES), len(sizes), trials))
    keys = jax.random.split(key, values.shape[1:])
    for family, (name, build) in enumerate(FAMILIES.items()):
        for size, n in enumerate(sizes):
            draws = keys[family, size, : trials if name in RANDOM_FAMILIES else 1]
            values[:, family, size] = np.transpose([survey(build(key, n)) for key in draws])
    names, dims = ("cycles", "period", "tolerance"), ("family", "n", "trial")
    variables = {name: (dims, part) for name, part in zip(names, values, strict=True)}
    return xr.Dataset(variables, {"family": list(FAMILIES), "n": sizes})


def claims(result: xr.Dataset) -> list[Claim]:
    n = result.n.values[-1]
    random, orbit, rings = (
        result.sel(family=f, n=n) for f in ("random", "single orbit", "block cycle")
    )
    small, large = estimate(result.period.sel(family="random", n=9)), estimate(random.period)
    tolerance, counts = estimate(random.tolerance, "wilson"), random.cycles.values.astype(int)
    return [
        judge(
            "Random asymmetric networks have long cycles",
            "they grow with n",
            f"longest {small} at n = 9, {large} at n = {n}",
            large.value > small.high,
        ),
        judge(
            "Nothing controls their number, or protects them from noise",
            "no guarantee (here: counts that differ twofold, and a tolerance under half that of "
            "rings)",
            f"{counts.min()} to {counts.max()} cycles at n = {n}; tolerance {tolerance}, "
            f"against {rings.tolerance.values[0]:g} for block cycles",
            2 * counts.min() <= counts.max() and tolerance.high < rings.tolerance.mean() / 2,
        ),
        judge(
            "One orbit passes through all states, and corrects no error",
            f"period {2**n:,} at n = {n}; tolerance 0",
            f"{orbit.period.values[0]:,.0f}; {orbit.tolerance.values[0]:g} (exact)",
            (orbit.period == 2**n).all() and (orbit.tolerance == 0).all(),
        ),
    ]
