"""Networks of 200 units under unlearning and daydreaming, against the amount unlearned. Recall is
from cues with 5% noise, to an overlap of 0.95. Spurious ends are the mixtures and unrelated states
reached from 100 random starts."""

import jax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, explore, judge

AMENDED = "runs that did not settle were counted as spurious."


def trial(key: jax.Array, rule: str, n_patterns: int, amount: jax.Array) -> dict[str, jax.Array]:
    pattern_key, rule_key, cue_key, start_key = jax.random.split(key, 4)
    x = hj.patterns.random(pattern_key, n_patterns, 200)
    network = getattr(hj.classic, rule)(x, amount, key=rule_key)
    shares = hj.measure.end_shares(network, x, key=start_key, starts=100).share
    return {
        "recalled": hj.measure.recall_rate(network, x, 0.05, key=cue_key, threshold=0.95),
        "spurious": shares[hj.measure.End.MIXTURE] + shares[hj.measure.End.UNRELATED],
        "unsettled": shares[hj.measure.End.UNSETTLED],
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {
        "rule": ["unlearning", "daydreaming"],
        "n_patterns": [20, 60],
        "amount": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.5],
    }
    return hj.ensemble.sweep(trial, grid, static=["rule", "n_patterns"], trials=12, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    plain = result.sel(rule="unlearning")
    before, after = (
        estimate(plain.spurious.sel(n_patterns=20, amount=a), "wilson") for a in (0, 0.6)
    )
    none, some, much = (
        estimate(plain.recalled.sel(n_patterns=60, amount=a), "wilson") for a in (0, 0.6, 1.5)
    )
    balanced = estimate(
        result.recalled.sel(rule="daydreaming", n_patterns=60, amount=1.5), "wilson"
    )
    return [
        judge(
            "Unlearning weakens spurious states",
            "their fraction falls (here: with under 1% of runs unsettled)",
            f"{before} to {after}, at load 0.1",
            after.high < before.low
            and plain.unsettled.sel(n_patterns=20, amount=[0, 0.6]).mean() < 0.01,
        ),
        judge(
            "It raises capacity, and too much of it erases the memories",
            "a gain, then a loss",
            f"recall at load 0.3: {none.value:.2f}, {some.value:.2f} at amount 0.6, "
            f"{much.value:.2f} at 1.5",
            some.low > max(none.high, much.high),
        ),
        explore("Daydreaming at the amount 1.5", balanced),
    ]
