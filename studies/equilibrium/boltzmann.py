"""A machine of 8 units with random weights is sampled 100,000 times and compared with enumeration.
A machine with 3 hidden units learns the parity of three bits, which no pairwise machine can. A
restricted machine with 20 hidden units learns 1,400 binarised digits with persistent chains, and is
scored exactly on the other 397."""

import itertools

import jax
import numpy as np
import optax
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, explore, judge

TITLE = "Boltzmann machines"
boltzmann = hj.classic.boltzmann


def sampling(key: jax.Array) -> dict[str, tuple]:
    weight_key, key = jax.random.split(key)
    upper = np.triu(0.35 * jax.random.normal(weight_key, (8, 8)), 1)
    machine = boltzmann.Machine(upper + upper.T)
    numbers = (
        np.asarray(boltzmann.sample(machine, 100_000, key=key, steps=100)) > 0
    ) @ 2 ** np.arange(7, -1, -1)
    exact = np.exp(boltzmann.log_likelihood(machine, list(itertools.product([-1, 1], repeat=8))))
    return {
        "exact": ("state", exact),
        "sampled": ("state", np.bincount(numbers, minlength=256) / 100_000),
    }


def parity(key: jax.Array, n_hidden: int) -> float:
    rows = np.tile([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], (64, 1))
    start_key, key = jax.random.split(key)
    settings = {
        "epochs": 3000,
        "batch_size": 256,
        "sweeps": 10,
        "chains": "persistent",
        "optimiser": optax.adam(optax.linear_schedule(0.03, 0, 3000)),
    }
    machine = boltzmann.train(
        boltzmann.Machine.random(start_key, 3, n_hidden), rows, key=key, **settings
    ).machine
    return float(np.exp(boltzmann.log_likelihood(machine, rows[:4])).sum())


def run(key: jax.Array, full: bool) -> xr.Dataset:
    keys, (seen, unseen) = jax.random.split(key, 6), np.split(digits.spins(), [1400])
    start = boltzmann.RestrictedMachine.random(keys[0], 64, 20)
    machine = boltzmann.train(
        start, seen, key=keys[1], chains="persistent", epochs=500 if full else 50
    ).machine
    estimate = boltzmann.estimate_log_partition(machine, key=keys[2])
    probabilities = ((seen > 0).sum(0) + 1) / (len(seen) + 2)
    samples = boltzmann.sample(machine, 20, key=keys[3], steps=5000)[:, :64]
    return xr.Dataset(
        sampling(keys[4])
        | {
            "parity": ("n_hidden", [parity(keys[5], n_hidden) for n_hidden in (0, 3)]),
            "likelihood": float(boltzmann.log_likelihood(machine, unseen).mean()),
            "independent": np.log(np.where(unseen > 0, probabilities, 1 - probabilities))
            .sum(1)
            .mean(),
            "log_z": float(boltzmann.log_partition(machine)),
            "estimate": ("part", np.array(estimate)),
            "filters": (("picture", "pixel"), np.asarray(machine.weights).T),
            "samples": (("picture", "pixel"), np.asarray(samples)),
        }
    )


def claims(result: xr.Dataset) -> list[Claim]:
    misfit = (100_000 * (result.sampled - result.exact) ** 2 / result.exact).sum().item()
    (visible, hidden), (value, error, _) = result.parity.values, result.estimate.values
    return [
        judge(
            "Stochastic units sample exp(−E/T)",
            "χ² near 255 (here: under 340)",
            f"{misfit:.0f}",
            misfit < 340,
        ),
        judge(
            "Hidden units let a machine learn what pairs cannot",
            "½ of its samples have the parity without them (here: over 0.8 with)",
            f"{visible:.2f} and {hidden:.2f}",
            abs(visible - 0.5) < 0.05 and hidden > 0.8,
        ),
        judge(
            "A restricted machine learns the digits",
            "above independent pixels",
            f"log-likelihood {result.likelihood:.1f}, against {result.independent:.1f}",
            result.likelihood > result.independent,
        ),
        explore(
            "Annealed importance sampling of its ln Z",
            f"{value:.3f} ± {error:.3f}; exactly {result.log_z:.3f}",
        ),
    ]
