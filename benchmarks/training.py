"""A training step, which is the loss and all its gradients, against the same model in torch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call

STEPS, STEP_SIZE = 6, 0.1


def _row(loss: Callable, model: Any, batch: np.ndarray, rival: Callable[[], Callable]) -> Row:
    ours = partial(eqx.filter_jit(eqx.filter_value_and_grad(loss)), model, jax.device_put(batch))
    (value, _), costs = first_call(ours)
    theirs = rival()  # only now, so that torch's memory is not counted
    np.testing.assert_allclose(value, theirs(), rtol=1e-3)
    own, other = best_times(ours, theirs, rounds=5, pause=0.05)
    return {"hopjax ms": 1e3 * own, "torch ms": 1e3 * other, "× torch": other / own} | costs


def _stepping(loss: Callable, batch: np.ndarray, *weights: jax.Array) -> Callable[[], float]:
    import torch

    parameters = [torch.tensor(np.asarray(array), requires_grad=True) for array in weights]

    def step() -> float:
        value = loss(torch.from_numpy(batch), *parameters)
        torch.autograd.grad(value, parameters)
        return value.item()

    return step


def layer(size: int, length: int, width: int, heads: int, seed: int, peers: bool) -> Row:
    """Self-association, against torch's fused attention."""
    model = hj.modern.Association(heads, width, key=jax.random.key(seed))
    batch = np.random.default_rng(seed).standard_normal((size, length, width), "f")

    def in_torch(rows: Any, *weights: Any) -> Any:
        from torch.nn.functional import scaled_dot_product_attention

        parts = ((rows @ w.T).view(size, length, heads, -1).transpose(1, 2) for w in weights[:3])
        mixed = scaled_dot_product_attention(*parts).transpose(1, 2).reshape(rows.shape)
        return (mixed @ weights[3].T).square().mean()

    def loss(model: Any, rows: jax.Array) -> jax.Array:
        return (jax.vmap(model)(rows) ** 2).mean()

    linear = model.query_proj, model.key_proj, model.value_proj, model.output_proj
    weights = (projection.weight for projection in linear)
    return _row(loss, model, batch, partial(_stepping, in_torch, batch, *weights))


def transformer(size: int, length: int, width: int, heads: int, seed: int, peers: bool) -> Row:
    """Six steps of descent, in which both take the energy's gradient automatically."""
    model = hj.modern.EnergyTransformer(length, width, heads, 4 * width, key=jax.random.key(seed))
    batch = np.random.default_rng(seed).standard_normal((size, length, width), "f")
    beta = float(model.beta)

    def in_torch(tokens: Any, query_weights: Any, key_weights: Any, memories: Any) -> Any:
        import torch

        itself, tokens = torch.eye(length, dtype=torch.bool), tokens.requires_grad_()
        for _ in range(STEPS):
            g = torch.nn.functional.layer_norm(tokens, (width,))
            queries, keys = (
                torch.einsum("btd,hyd->bhty", g, w) for w in (query_weights, key_weights)
            )
            scores = (beta * queries @ keys.mT).masked_fill(itself, -torch.inf)
            energy = -scores.logsumexp(-1).sum() / beta - (g @ memories.T).relu().square().sum() / 2
            tokens = tokens - STEP_SIZE * torch.autograd.grad(energy, g, create_graph=True)[0]
        return tokens.square().mean()

    def loss(model: Any, tokens: jax.Array) -> jax.Array:
        return (
            hj.run(model, tokens, hj.continuous.Descent(STEP_SIZE), steps=STEPS).state ** 2
        ).mean()

    weights = model.query_weights, model.key_weights, model.memories
    return _row(loss, model, batch, partial(_stepping, in_torch, batch, *weights))


CASES = {
    f"{name}, {size} × {length} × {width}": partial(measure, size, length, width, heads)
    for name, measure, size, length, width, heads in [
        ("Association", layer, 64, 50, 96, 6),
        ("Association", layer, 6, 700, 192, 3),
        ("EnergyTransformer", transformer, 48, 50, 96, 6),
        ("EnergyTransformer", transformer, 8, 197, 120, 4),
    ]
}
