"""Ten random patterns of 100 units. The Hopfield network has 4,950 weights, and sees each pattern
once. The denoiser has one tanh layer of 24 units and 4,924 weights and biases, and is trained by
Adam on batches of 50 cues with 20% noise. Both get the same 200 test cues. Cost counts
multiplications: a training example is three passes, and a sweep is one pass over the full
matrix."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, explore, judge
from studies.training import train

NOISES, STEPS = np.array([0.05, 0.1, 0.2, 0.3, 0.35, 0.4]), 600
MODELS = ["Hebb", "projection", "denoiser"]
AMENDED = "any number of examples passed, and so did a denoiser that never learned."


def trial(key: jax.Array, n_patterns: int) -> dict[str, jax.Array]:
    pattern_key, start_key, test_key, order_key, key = jax.random.split(key, 5)
    x = hj.patterns.random(pattern_key, n_patterns, 100)
    batch, targets = jnp.tile(x, (5, 1)), jnp.tile(x, (20, 1))
    cues = jax.vmap(lambda noise: hj.patterns.flip(test_key, targets, noise))(NOISES)

    def logits(model: tuple, rows: jax.Array) -> jax.Array:
        return jnp.tanh(rows @ model[0] + model[1]) @ model[2].T + model[3]

    def loss(model: tuple, key: jax.Array) -> jax.Array:
        return jax.nn.softplus(-batch * logits(model, hj.patterns.flip(key, batch, 0.2))).mean()

    def exact(ends: jax.Array) -> jax.Array:
        return ((ends > 0) == (targets > 0)).all(-1).mean(-1)

    first, second = 0.1 * jax.random.normal(start_key, (2, 100, 24))
    start, keys = (first, jnp.zeros(24), second, jnp.zeros(100)), jax.random.split(key, STEPS)
    model, course = train(loss, start, optax.adam(0.01), keys, lambda m: exact(logits(m, cues[2])))
    results = [
        hj.recall(rule(x), cues, key=order_key)
        for rule in (hj.classic.hebbian, hj.classic.projection)
    ]
    return {
        "exact": jnp.stack(
            [*(exact(result.state) for result in results), exact(logits(model, cues))]
        ),
        "course": course[np.unique(np.geomspace(1, STEPS, 25).astype(int)) - 1],
        "sweeps": results[0].steps[2].mean() + 1,
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    dims = {"exact": ["model", "noise"], "course": ["examples"]}
    examples = 50 * np.unique(np.geomspace(1, STEPS, 25).astype(int))
    return (
        hj.ensemble.sweep(
            trial,
            {"n_patterns": [10]},
            static="n_patterns",
            dims=dims,
            trials=40 if full else 6,
            key=key,
        )
        .squeeze("n_patterns")
        .assign_coords(model=MODELS, noise=NOISES, examples=examples)
    )


def claims(result: xr.Dataset) -> list[Claim]:
    hebb, projection, denoiser = (
        estimate(result.exact.sel(model=m, noise=0.2), "wilson") for m in MODELS
    )
    is_as_good = result.course.mean("trial") >= hebb.value
    needed = result.examples.values[is_as_good].astype(float).min(initial=np.inf)
    sweeps = result.sweeps.mean().item()
    return [
        judge(
            "The Hopfield network learns in one pass, and recalls by iterating",
            "a denoiser needs many examples (here: over 20 of each pattern), and one pass to "
            "recall",
            f"to match it the denoiser needs {needed:,.0f} examples, "
            f"{needed * 3 * 4800 / (10 * 4950):.0f} times the cost; "
            f"Hopfield recall takes {sweeps:.1f} sweeps, "
            f"{sweeps * 9900 / 4800:.1f} times the cost",
            200 < needed < np.inf and sweeps > 2,
        ),
        explore(
            "Exact recall at 20% noise: Hebb, projection, denoiser",
            f"{hebb}, {projection}, {denoiser}",
        ),
    ]
