"""The least odd block size d at which n units recover their word, in phase, from 30% noise with
probability ½. It follows from the rate at which a ring of 8 blocks fails, since rings fail
independently: exactly if dense, and by simulation if sparse. That rate falls exponentially with
d, and is extrapolated below 10⁻³. Cycles and periods are then counted exactly, for the lengths
with the longest period."""

import math

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, listed

NOISE, RING = 0.3, 8
SIZES, BLOCKS = 10 ** np.arange(3, 7), np.arange(11, 132, 10)
IN_DEGREES = {"h = 3": 3, "h = 9": 9}
WIRINGS = ["dense", *IN_DEGREES]


def failure_rate(key: jax.Array, wiring: str, d: int, n_rings: int) -> float:
    if wiring == "dense":
        return 1 - hj.theory.dense_recovery(NOISE, d, RING)
    wiring_key, noise_key = jax.random.split(key)
    network = hj.cycles.sparse(wiring_key, [RING] * n_rings, d, IN_DEGREES[wiring])
    starts = hj.patterns.flip(noise_key, np.ones((32, network.n_units), np.int8), NOISE)
    ends = np.asarray(hj.run(network, starts, steps=3 * RING).state)
    return (ends.reshape(-1, RING * d) < 0).any(1).mean()


def run(key: jax.Array, full: bool) -> xr.Dataset:
    keys = iter(jax.random.split(key, len(WIRINGS) * len(BLOCKS)))
    rates = [
        [failure_rate(next(keys), wiring, int(d), 1000 if full else 300) for d in BLOCKS]
        for wiring in WIRINGS
    ]
    least = np.array([[least_block(np.array(row), n) for n in SIZES] for row in rates])
    lengths = [
        [hj.cycles.longest_lengths(int(n // d)) for n, d in zip(SIZES, row, strict=True)]
        for row in least
    ]
    dims = "wiring", "n"
    return xr.Dataset(
        {
            "failure": (("wiring", "d"), rates),
            "least_block": (dims, least),
            "log_count": (
                dims,
                [[math.log(hj.cycles.count_attractors(one)) for one in row] for row in lengths],
            ),
            "log_period": (dims, [[math.log(math.lcm(*one)) for one in row] for row in lengths]),
        },
        {"wiring": WIRINGS, "d": BLOCKS, "n": SIZES},
    )


def least_block(rates: np.ndarray, n: int) -> int:
    """The rate falls exponentially with d. A line through its logarithm reaches rates not seen."""
    is_clear = (rates > 1e-3) & (rates < 0.5)
    line, odd = np.polyfit(BLOCKS[is_clear], np.log(rates[is_clear]), 1), np.arange(3, 999, 2)
    expected_failures = n / (RING * odd) * np.exp(np.polyval(line, odd))
    return int(odd[expected_failures < math.log(2)][0])


def claims(result: xr.Dataset) -> list[Claim]:
    ratios = result.least_block.sel(wiring="h = 3") / np.log(result.n)
    kept = [
        (result[name].sel(wiring="h = 3") / result[name].sel(wiring="dense"))
        for name in ("log_count", "log_period")
    ]
    return [
        judge(
            "At a fixed noise, sparse blocks need only grow as log n",
            "d of order log n (here: d / ln n at most doubles from 10³ to 10⁶ units, at h = 3)",
            f"d = {listed(result.least_block.sel(wiring='h = 3'))}; dense "
            f"{listed(result.least_block.sel(wiring='dense'))}",
            ratios[-1] <= 2 * ratios[0],
        ),
        judge(
            "Sparse rings cost only modestly in cycles and period, at equal tolerance",
            "(here: their logarithms keep a third and a half of the dense ones at every size)",
            f"cycles {listed(kept[0], '.2f')}; period {listed(kept[1], '.2f')}",
            (kept[0] > 1 / 3).all() and (kept[1] > 1 / 2).all(),
        ),
    ]
