"""The check that one Hopfield update is attention, in outputs and in gradients."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from hopjax.core.driver import run
from hopjax.core.inputs.checks import as_choice, as_count, as_one_key, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.network import energy
from hopjax.modern.association import Association
from hopjax.modern.memory import Memory

TOLERANCES = {"bfloat16": 0.04, "float16": 0.005, "float32": 1e-5, "float64": 1e-12}
MASKS = ("none", "padding", "random", "causal")
CONTROLS = ("twice beta", "two steps")
JAX, EQUINOX, NUMPY = "jax.nn.dot_product_attention", "eqx.nn.MultiheadAttention", "NumPy"

Mask = Bool[Array | np.ndarray, "queries rows"]


class Comparison(NamedTuple):
    """The largest differences between one Hopfield computation and one reference."""

    reference: str
    hopfield: str  # "update", "energy step", "layer", or a control that must differ
    dtype: str
    heads: int
    mask: str
    outputs: float
    gradients: float  # by the queries, keys and values
    tolerance: float

    @property
    def as_expected(self) -> bool:
        """Whether both are within the tolerance or, for a control, either is beyond it."""
        if self.hopfield in CONTROLS:
            return self.outputs > self.tolerance or self.gradients > self.tolerance
        return self.outputs <= self.tolerance and self.gradients <= self.tolerance


def check_attention(
    key: Array,
    *,
    heads: Sequence[int] = (1, 4),
    length: int = 24,
    width: int = 16,
    dtypes: Sequence[str] = ("float32", "float64"),
) -> list[Comparison]:
    """Compare Hopfield updates at β = 1/√width with attention, on standard normal inputs.

    The update is computed as a retrieval, as a gradient step on the energy, and by the layer.
    No mask hides every row from a query, since the references disagree there.

    Args:
        heads: the numbers of heads to try.
        length: the number of queries, and of stored rows.
        width: of each head.
        dtypes: "bfloat16", "float16", "float32" or "float64". JAX's own function takes its softmax
            in float32, so it is held to no finer tolerance than that.
    """
    key, length, width = as_one_key(key), as_count("length", length, 2), as_count("width", width, 1)
    counts = [as_count("heads", count, minimum=1) for count in np.atleast_1d(heads)]
    names = [as_choice("dtype", str(name), TOLERANCES) for name in np.atleast_1d(dtypes)]
    require(len(counts) * len(names) > 0, "Give at least one number of heads and one dtype.")
    require_memory(
        400 * max(counts) * length * (length + max(counts) * width), "The check", "Shorten it."
    )

    def compare(case: tuple[str, int]) -> list[Comparison]:
        dtype, count = case
        # The references take the default precision, and mix dtypes.
        with (
            jax.enable_x64(dtype == "float64"),
            jax.default_matmul_precision("highest"),
            jax.numpy_dtype_promotion("standard"),
            jax.numpy_rank_promotion("allow"),
        ):
            return _compare(jax.random.fold_in(key, count), dtype, count, length, width)

    with ThreadPoolExecutor(2) as pool:  # one case compiles while the next is traced
        return [row for rows in pool.map(compare, itertools.product(names, counts)) for row in rows]


def _compare(key: Array, dtype: str, n_heads: int, length: int, width: int) -> list[Comparison]:
    input_key, layer_key, mask_key = jax.random.split(key, 3)
    *inputs, cotangent = jax.random.normal(input_key, (4, length, n_heads * width), dtype)
    attention = eqx.nn.MultiheadAttention(n_heads, n_heads * width, dtype=dtype, key=layer_key)
    coins = np.asarray(jax.random.bernoulli(mask_key, 0.5, (length, length)))
    everything, itself = np.ones_like(coins), np.eye(length, dtype=bool)
    masks = (
        everything,
        everything & (np.arange(length) <= length // 2),
        coins | itself,
        np.tri(length, dtype=bool),
    )
    comparisons = []
    for name, mask in zip(MASKS, masks, strict=True):
        results = _evaluate(attention, inputs, cotangent, mask)
        results[NUMPY, NUMPY] = _with_numpy(n_heads, *inputs, cotangent, mask)
        if name == "causal":  # by JAX's own flag, and the layer's
            results |= _evaluate_causal(attention, inputs, cotangent)
        for reference in (JAX, EQUINOX, NUMPY):
            tolerance = max(TOLERANCES[dtype], TOLERANCES["float32"] if reference == JAX else 0)
            if dtype.endswith("16"):  # rounding this coarse must be set against the outputs' size
                tolerance *= min(
                    1, float(np.abs(np.asarray(results[reference, reference][0], float)).max())
                )
            routes = [*_ROUTES, "layer"] if reference == EQUINOX else list(_ROUTES)
            for route in routes:
                ours = results[EQUINOX if reference == EQUINOX else JAX, route]
                pairs = zip(ours, results[reference, reference], strict=True)
                gaps = [np.abs(np.asarray(a, float) - np.asarray(b, float)).max() for a, b in pairs]
                case = reference, route, dtype, n_heads, name
                comparisons.append(
                    Comparison(*case, float(gaps[0]), float(np.max(gaps[1:])), tolerance)
                )
    return comparisons


def _update(q: Array, k: Array, v: Array, mask: Mask, beta: float, steps: int = 1) -> Array:
    """Each query has a memory of its own: the rows that its mask leaves."""
    if steps > 1:
        q = run(Memory(k, beta, mask), q, steps=steps - 1).state
    return Memory(k, beta, mask, values=v).retrieve(q)


def _energy_step(q: Array, k: Array, v: Array, mask: Mask, beta: float) -> Array:
    """q − ∇E(q). The values ride in extra coordinates, where the query is zero."""
    memory = Memory(jnp.concatenate([k, v], axis=1), beta, mask)
    state = memory.as_states(jnp.concatenate([q, jnp.zeros_like(q)], axis=1))
    return (state - jax.grad(lambda s: energy(memory, s).sum())(state))[:, k.shape[1] :]


_ROUTES: dict[str, Callable[..., Array]] = {
    "update": _update,
    "energy step": _energy_step,
    "twice beta": lambda q, k, v, mask, beta: _update(q, k, v, mask, 2 * beta),
    "two steps": partial(_update, steps=2),
}


def _split(rows: Any, n_heads: int) -> Any:
    return rows.reshape(len(rows), n_heads, -1)


def _with_gradients(function: Callable[..., Array], inputs: list[Array], cotangent: Array) -> Any:
    outputs, pull_back = jax.vjp(lambda *rows: function(*rows).reshape(cotangent.shape), *inputs)
    return outputs, *pull_back(cotangent.astype(outputs.dtype))


def _with_jax(n_heads: int, *inputs: Array, **masking: Any) -> Array:
    return jax.nn.dot_product_attention(*(_split(rows, n_heads) for rows in inputs), **masking)


@eqx.filter_jit
def _evaluate(attention: Any, inputs: list[Array], cotangent: Array, mask: Mask) -> dict[Any, Any]:
    n_heads = attention.num_heads
    maps = (attention.query_proj, attention.key_proj, attention.value_proj)

    def bare(route: Callable[..., Array], *rows: Array) -> Array:
        head = partial(route, mask=mask, beta=attention.qk_size**-0.5)
        return jax.vmap(head, 1, 1)(*(_split(part, n_heads) for part in rows))

    def projected(route: Callable[..., Array], *rows: Array) -> Array:
        heads = bare(route, *(jax.vmap(f)(part) for f, part in zip(maps, rows, strict=True)))
        return jax.vmap(attention.output_proj)(heads.reshape(len(heads), -1).astype(rows[0].dtype))

    functions: dict[Any, Any] = {
        (JAX, JAX): partial(_with_jax, n_heads, mask=mask[None, None]),
        (EQUINOX, EQUINOX): partial(attention, mask=mask),
        (EQUINOX, "layer"): partial(Association.from_attention(attention), mask=mask),
    }
    for name, route in _ROUTES.items():
        functions |= {(JAX, name): partial(bare, route), (EQUINOX, name): partial(projected, route)}
    return {name: _with_gradients(f, inputs, cotangent) for name, f in functions.items()}


@eqx.filter_jit
def _evaluate_causal(attention: Any, inputs: list[Array], cotangent: Array) -> dict[Any, Any]:
    functions: dict[Any, Any] = {
        (JAX, JAX): partial(_with_jax, attention.num_heads, is_causal=True),
        (EQUINOX, "layer"): partial(Association.from_attention(attention), causal=True),
    }
    return {name: _with_gradients(f, inputs, cotangent) for name, f in functions.items()}


def _with_numpy(n_heads: int, *arrays: Any) -> list[np.ndarray]:
    """Attention and its gradients, written out in float64."""
    q, k, v, cotangent = (_split(np.asarray(a, float), n_heads).swapaxes(0, 1) for a in arrays[:4])
    scale = q.shape[-1] ** -0.5
    shares = np.where(arrays[4], np.exp(scale * q @ k.mT), 0)
    shares /= shares.sum(-1, keepdims=True)
    pulls = cotangent @ v.mT
    pulls = scale * shares * (pulls - (shares * pulls).sum(-1, keepdims=True))
    results = shares @ v, pulls @ k, pulls.mT @ q, shares.mT @ cotangent
    return [result.swapaxes(0, 1).reshape(arrays[0].shape) for result in results]
