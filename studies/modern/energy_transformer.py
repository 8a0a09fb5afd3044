"""One Energy Transformer block completes MNIST digits of which half of the sixteen 7 × 7 patches
are hidden. Patches are embedded linearly in 48 dimensions, take 6 steps of descent, and are
read out linearly. It is trained by Adam on 4,000 digits and tested on 1,000. The error is the
mean square on hidden pixels, beside that of the mean digit."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, estimate, judge
from studies.training import train

WIDTH, STEPS, DESCENT = 48, 6, hj.continuous.Descent(0.2)


class Model(NamedTuple):
    block: hj.modern.EnergyTransformer
    embedding: jax.Array
    places: jax.Array
    blank: jax.Array  # the token of a hidden patch
    readout: jax.Array

    def tokens(self, patches: jax.Array, hidden: jax.Array) -> jax.Array:
        return jnp.where(hidden[..., None], self.blank, patches @ self.embedding) + self.places

    def complete(self, patches: jax.Array, hidden: jax.Array) -> jax.Array:
        ends = hj.run(self.block, self.tokens(patches, hidden), DESCENT, steps=STEPS).state
        return jnp.where(
            hidden[..., None], jnp.tanh(self.block.activities(ends) @ self.readout), patches
        )


def regrouped(pictures: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """From rows of pixels to patches with (4, 7, 4, 7), and back with (4, 4, 7, 7)."""
    return pictures.reshape(-1, *shape).swapaxes(2, 3).reshape(-1, 16, 49)


def half_hidden(key: jax.Array, count: int) -> jax.Array:
    return hj.patterns.flip(key, np.ones((count, 16)), count=8) < 0


def run(key: jax.Array, full: bool) -> xr.Dataset:
    seen, unseen = jnp.split(regrouped(jnp.asarray(digits.mnist()[0]), (4, 7, 4, 7)), [4000])
    block_key, embedding_key, place_key, test_key, key = jax.random.split(key, 5)
    block = hj.modern.EnergyTransformer(16, WIDTH, 4, 128, key=block_key)
    embedding = jax.random.normal(embedding_key, (49, WIDTH)) / 7
    start = Model(
        block,
        embedding,
        jax.random.normal(place_key, (16, WIDTH)),
        jnp.zeros(WIDTH),
        embedding.T / 7,
    )

    def loss(model: Model, key: jax.Array) -> jax.Array:
        batch_key, mask_key = jax.random.split(key)
        batch = jax.random.choice(batch_key, seen, (32,))
        return 2 * jnp.square(model.complete(batch, half_hidden(mask_key, 32)) - batch).mean()

    n_steps = 6000 if full else 1500
    adam = optax.chain(
        optax.clip_by_global_norm(1), optax.adam(optax.cosine_decay_schedule(0.01, n_steps))
    )
    model, _ = train(loss, start, adam, jax.random.split(key, n_steps))
    hidden = half_hidden(test_key, len(unseen))
    ends = model.complete(unseen, hidden), jnp.where(hidden[..., None], seen.mean(0), unseen)
    errors = [2 * jnp.square(end - unseen).mean((1, 2)) for end in ends]
    slowly, tokens = hj.continuous.Descent(0.02), model.tokens(unseen, hidden)[:50]
    energies = hj.run(
        model.block, tokens, slowly, steps=10 * STEPS, observe=partial(hj.energy, model.block)
    ).trace
    shown = jnp.stack([unseen, jnp.where(hidden[..., None], 0, unseen), ends[0]])[:, :8]
    return xr.Dataset(
        {
            "error": (("model", "trial"), errors),
            "energy": (("step", "digit"), energies),
            "pictures": (
                ("stage", "example", "pixel"),
                regrouped(shown, (4, 4, 7, 7)).reshape(3, 8, -1),
            ),
        },
        {"model": ["transformer", "mean digit"], "stage": ["digit", "cue", "completed"]},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    ours, mean = (estimate(errors) for errors in result.error)
    rise = (result.energy.diff("step") / abs(result.energy).max()).max().item()
    return [
        judge(
            "An Energy Transformer completes digits that it has not seen",
            "(here: an error a fifth below the mean digit's)",
            f"{ours}, against {mean}",
            ours.high < 0.8 * mean.low,
        ),
        judge(
            "Its energy never rises under small steps",
            "never (here: by no more than 1e-6 of its size)",
            f"largest change {rise:.1e}",
            rise <= 1e-6,
        ),
    ]
