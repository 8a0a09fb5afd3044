"""Random sets of binarised digits are stored, and the lower half of ten of each is hidden. Networks
of ±1 units keep the upper half clamped, and start the rest at random. The modern network (β = 4)
and the nearest neighbour see zeros there. Two digits may share an upper half, so nothing reaches
1."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, estimate, explore, judge

KNOWN = np.arange(64) < 32
RULES = {
    "Hebb": hj.classic.hebbian,
    "projection": hj.classic.projection,
    "power 3": partial(hj.modern.DenseMemory, power=3, rectified=True),
    "power 20": partial(hj.modern.DenseMemory, power=20, rectified=True),
    "exponential": hj.modern.ExponentialMemory,
}
MODELS = [*RULES, "modern", "nearest neighbour"]


def trial(key: jax.Array, n_stored: int) -> dict[str, jax.Array]:
    set_key, cue_key, order_key, tie_key = jax.random.split(key, 4)
    stored = jax.random.choice(set_key, digits.spins(), (n_stored,), replace=False)
    targets, clamped = stored[:10], hj.Asynchronous(tie="keep", clamped=KNOWN)
    cues, halves = hj.patterns.partial_cue(cue_key, targets, KNOWN), jnp.where(KNOWN, targets, 0.0)
    ends = [hj.recall(rule(stored), cues, clamped, key=order_key).state for rule in RULES.values()]
    ends.append(jnp.sign(hj.recall(hj.modern.Memory(stored, 4), halves).state))
    shuffled = jax.random.permutation(tie_key, stored)  # so that a tie favours none
    ends.append(shuffled[(halves @ shuffled.T).argmax(1)])
    return {
        "restored": (jnp.stack(ends) == targets).all(-1).mean(-1),
        "pictures": jnp.stack([targets, halves, *ends])[:, :4],
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.ensemble.sweep(
        trial,
        {"n_stored": [10, 20, 50, 200, 1000] if full else [10, 50]},
        static="n_stored",
        dims={"restored": ["model"], "pictures": ["stage", "example", "pixel"]},
        trials=50 if full else 8,
        key=key,
    ).assign_coords(model=MODELS, stage=["stored", "cue", *MODELS])


def claims(result: xr.Dataset) -> list[Claim]:
    shares = {
        model: estimate(result.restored.sel(n_stored=50, model=model), "wilson") for model in MODELS
    }
    return [
        judge(
            "The modern network completes 50 digits where Hebb's rule cannot",
            "(here: within 0.05 of the nearest neighbour, and Hebb under 0.1)",
            f"{shares['modern']}, beside {shares['nearest neighbour']} and {shares['Hebb']}",
            shares["modern"].value >= shares["nearest neighbour"].value - 0.05
            and shares["Hebb"].value < 0.1,
        ),
        explore(
            "The other models, on 50", "; ".join(f"{m} {shares[m].value:.2f}" for m in MODELS[1:5])
        ),
    ]
