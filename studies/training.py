"""The training loop that studies share."""

from collections.abc import Callable
from typing import Any

import jax
import optax


def train(
    loss: Callable[[Any, jax.Array], jax.Array],
    model: Any,
    optimiser: optax.GradientTransformation,
    keys: jax.Array,
    observe: Callable[[Any], Any] = lambda model: None,
) -> tuple[Any, Any]:
    """One step down `loss(model, key)` for each key: the last model, and what was observed."""

    def step(loop: tuple[Any, Any], key: jax.Array) -> tuple[tuple[Any, Any], Any]:
        model, state = loop
        updates, state = optimiser.update(jax.grad(loss)(model, key), state, model)
        model = optax.apply_updates(model, updates)
        return (model, state), observe(model)

    (model, _), observed = jax.lax.scan(step, (model, optimiser.init(model)), keys)
    return model, observed
