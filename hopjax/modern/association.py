"""The trainable Hopfield layer. It takes one example, and `jax.vmap` makes a batch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.backend.keys import uniforms_at
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.inputs.checks import (
    as_count,
    as_keys,
    as_mask,
    as_numbers,
    as_one_key,
    as_positive,
    as_reals,
    as_scalar,
    on_device,
    require,
)
from hopjax.core.inputs.memory import require_memory
from hopjax.core.registry import register
from hopjax.modern.memory import in_use
from hopjax.modern.separations import Epanechnikov, Separation, as_separation, weights
from hopjax.modern.streaming import Bank, by_rows, read

_PROJECTIONS = ("query_proj", "key_proj", "value_proj", "output_proj")

Rows = Float[Array, "rows size"]


for _kind in (eqx.nn.Dropout, eqx.nn.LayerNorm, eqx.nn.Linear, eqx.nn.Sequential):
    register(f"equinox {_kind.__name__}")(_kind)


@register("association")
class Association(eqx.Module):
    """Ramsauer's `Hopfield`: queries retrieve from stored rows, in several learned spaces.

    Each head takes `steps` Hopfield updates among its keys, and the last sums its values. With one
    step of softmax this is multi-head attention.

    Args:
        num_heads, query_size: as in `eqx.nn.MultiheadAttention`.
        beta: by default 1/√qk_size.
        learn_beta: whether each head trains its own factor on β, as `log_beta`.
        steps: updates in each head.
        separation: as in `Memory`.
        dropout_p: the probability of dropping a weight of the last step. Calls then need a key,
            unless the layer is in `eqx.nn.inference_mode`.
        normalise: whether queries, keys and values each pass a learned layer norm first.
        sizes: Equinox's `key_size`, `value_size`, `output_size`, `qk_size`, `vo_size`, `dtype`
            and `use_…_bias`.
    """

    query_proj: eqx.nn.Linear
    key_proj: eqx.nn.Linear
    value_proj: eqx.nn.Linear
    output_proj: eqx.nn.Linear
    num_heads: int = eqx.field(static=True)
    beta: float = eqx.field(static=True)
    steps: int = eqx.field(static=True)
    separation: Separation = eqx.field(static=True)
    log_beta: Float[Array, "heads"] | None
    dropout: eqx.nn.Dropout | None
    norms: tuple[eqx.nn.LayerNorm, ...] | None

    def __init__(
        self,
        num_heads: int,
        query_size: int,
        *,
        key: Array,
        beta: float | None = None,
        steps: int = 1,
        separation: Separation = "softmax",
        learn_beta: bool = False,
        dropout_p: float = 0.0,
        normalise: bool = False,
        **sizes: Any,
    ) -> None:
        self.num_heads = as_count("num_heads", num_heads, minimum=1)
        attention = eqx.nn.MultiheadAttention(num_heads, query_size, key=as_one_key(key), **sizes)
        require(attention.qk_size * attention.vo_size > 0, "Use no more heads than query_size.")
        for name in _PROJECTIONS:
            setattr(self, name, getattr(attention, name))
        self.beta = attention.qk_size**-0.5 if beta is None else float(beta)
        as_positive("beta", self.beta)
        self.steps = as_count("steps", steps, minimum=1)
        self.separation, dtype = as_separation(separation), attention.query_proj.weight.dtype
        require(
            not isinstance(separation, Epanechnikov),
            "The Epanechnikov separation needs distances, and layers score by products.",
        )
        self.log_beta = jnp.zeros(num_heads, dtype) if learn_beta else None
        require(as_scalar("dropout_p", dropout_p, 0, 1) < 1, "dropout_p must be below 1.")
        self.dropout = eqx.nn.Dropout(float(dropout_p)) if dropout_p else None
        widths = attention.query_size, attention.key_size, attention.value_size
        self.norms = (
            tuple(eqx.nn.LayerNorm(width, dtype=dtype) for width in widths) if normalise else None
        )

    @classmethod
    def from_attention(cls, attention: eqx.nn.MultiheadAttention, **options: Any) -> "Association":
        """A layer with the same weights and dropout. `options`: beta, learn_beta, steps,
        separation."""
        if others := sorted(set(options) - {"beta", "learn_beta", "steps", "separation"}):
            raise TypeError(f"{others[0]} comes from the attention layer. Leave it out.")
        sizes: Any = {"qk_size": attention.qk_size, "vo_size": attention.vo_size}
        layer = cls(attention.num_heads, 1, key=jax.random.key(0), **sizes, **options)
        parts = {name: getattr(attention, name) for name in _PROJECTIONS}
        return with_fields(
            layer, **parts, dropout=attention.dropout if attention.dropout.p else None
        )

    def to_attention(self) -> eqx.nn.MultiheadAttention:
        """Equinox's layer with the same outputs. Any other β moves into the query's weights."""
        plain = self.steps == 1 and self.separation == "softmax" and self.norms is None
        require(
            plain, "Only a layer with steps=1, softmax and normalise=False converts to attention."
        )
        query, key, value, output = (getattr(self, name) for name in _PROJECTIONS)
        qk_size, vo_size = (part.out_features // self.num_heads for part in (query, value))
        sizes = [part.in_features for part in (query, key, value)]
        biases = [part.use_bias for part in (query, key, value, output)]
        settings: Any = *sizes, output.out_features, qk_size, vo_size, *biases
        attention = eqx.nn.MultiheadAttention(self.num_heads, *settings, key=jax.random.key(0))
        gains = (
            jnp.ones(self.num_heads, query.weight.dtype)
            if self.log_beta is None
            else jnp.exp(self.log_beta)
        )
        gains = jnp.repeat(gains, qk_size) * (self.beta / qk_size**-0.5)
        query = jax.tree.map(
            lambda array: array * gains.reshape(-1, *[1] * (array.ndim - 1)), query
        )
        parts = dict(zip(_PROJECTIONS, (query, key, value, output), strict=True))
        return with_fields(attention, **parts, dropout=self.dropout or attention.dropout)

    def __call__(
        self,
        queries: Rows,
        keys: Rows | None = None,
        values: Rows | None = None,
        mask: Bool[ArrayLike, "#heads #queries stored"] | None = None,
        *,
        causal: bool = False,
        beta: ArrayLike | None = None,
        key: Array | None = None,
    ) -> Float[Array, "queries output_size"]:
        """What each query retrieves. `keys` are by default the queries, and `values` the keys.

        `mask` is True for the stored rows in use; one that sees none retrieves zero. If `causal`,
        query i sees rows 0 to i alone. `beta` replaces the layer's, and may be traced or trained.
        """
        drops = self.dropout is not None and not self.dropout.inference
        require(
            key is not None or not drops,
            "Dropout needs a key. Pass key=, or use eqx.nn.inference_mode(layer).",
        )
        inputs = self._inputs(queries, keys, values, mask, beta)
        return _associate(self, inputs, causal, as_keys(as_one_key(key)) if drops else None)

    def weights(
        self,
        queries: Rows,
        keys: Rows | None = None,
        mask: Bool[ArrayLike, "#heads #queries stored"] | None = None,
        *,
        causal: bool = False,
        beta: ArrayLike | None = None,
    ) -> Float[Array, "heads queries stored"]:
        """The attention weights of the last step, without dropout."""
        stored = queries if keys is None else keys
        values = np.zeros((len(stored), self.value_proj.weight.shape[1]), np.float32)
        n_bytes = 4 * self.num_heads * len(queries) * len(stored)
        require_memory(n_bytes, "The weights", "Ask for fewer queries at a time.")
        return _weights(self, self._inputs(queries, stored, values, mask, beta), causal)

    def _inputs(self, queries: Any, keys: Any, values: Any, mask: Any, beta: Any) -> "_Inputs":
        keys = queries if keys is None else keys
        values = keys if values is None else values
        n_queries = _count_rows("queries", queries, self.query_proj)
        n_stored = _count_rows("keys", keys, self.key_proj)
        matched = _count_rows("values", values, self.value_proj) == n_stored
        require(matched, "keys and values must have the same number of rows.")
        allowed = None
        if mask is not None:
            allowed = on_device(as_mask("mask", mask, (self.num_heads, n_queries, n_stored)))
        rows = [
            as_reals("queries", queries),
            in_use("keys", keys, allowed),
            in_use("values", values, allowed),
        ]
        return _Inputs(rows, allowed, as_positive("beta", self.beta if beta is None else beta))


class _Inputs(NamedTuple):
    rows: list[Rows]  # queries, keys and values
    masks: Any
    beta: Float[Array, ""]


class _Head(NamedTuple):
    """One head, just before its last step."""

    number: Array
    queries: Rows
    bank: Bank
    beta: Float[Array, ""]
    allowed: Any


def _count_rows(name: str, values: ArrayLike, linear: eqx.nn.Linear) -> int:
    shape = as_numbers(name, values).shape
    require(
        len(shape) == 2 and shape[0] > 0 and shape[1] == linear.in_features,
        f"{name} has shape {shape}. Give at least one row, with the width {linear.in_features} on "
        "the last axis. For a batch, use jax.vmap.",
    )
    return shape[0]


def _project(linear: eqx.nn.Linear, rows: Rows) -> Rows:
    products = matmul(rows, linear.weight.T)
    return products if linear.bias is None else products + linear.bias.astype(products.dtype)[None]


def _in_each_head(
    layer: Association, inputs: _Inputs, causal: bool, finish: Callable[[_Head], Array]
) -> Array:
    rows, masks, beta = inputs
    masks = None if masks is None else masks.reshape((1,) * (3 - masks.ndim) + masks.shape)
    if layer.norms is not None:
        with jax.numpy_dtype_promotion("standard"):  # as Equinox needs
            rows = [jax.vmap(norm)(part) for norm, part in zip(layer.norms, rows, strict=True)]
    widest = max((part.dtype for part in rows), key=lambda dtype: dtype.itemsize)

    def head(queries: Rows, keys: Rows, values: Rows, number: Array) -> Array:
        def allowed(query: Array, stored: Array) -> Array:
            flags = stored <= query if causal else True
            if masks is None:
                return jnp.asarray(flags)
            return flags & masks[number % len(masks), query % masks.shape[1], stored]

        masking = allowed if causal or masks is not None else None
        own_beta = beta.astype(keys.dtype)
        if layer.log_beta is not None:
            own_beta *= jnp.exp(layer.log_beta[number].astype(keys.dtype))

        def update(_: Array, states: Rows) -> Rows:
            return read(states, Bank(keys, keys), own_beta, layer.separation, masking)

        if layer.steps > 1:
            queries = lax.fori_loop(1, layer.steps, update, queries)
        return finish(_Head(number, queries, Bank(keys, values), own_beta, masking))

    projected = [
        _project(getattr(layer, name), part.astype(widest))
        .reshape(len(part), layer.num_heads, -1)
        .swapaxes(0, 1)
        for name, part in zip(_PROJECTIONS, rows, strict=False)
    ]
    queries, keys, values = projected
    return jax.vmap(head)(queries, keys, values, jnp.arange(layer.num_heads))


@eqx.filter_jit
def _associate(layer: Association, inputs: _Inputs, causal: bool, key: Array | None) -> Rows:
    def retrieve(head: _Head) -> Rows:
        def dropout(query: Array, stored: Array, shares: Array) -> Array:
            rate = layer.dropout.p  # type: ignore[union-attr]
            lots = uniforms_at(jax.random.fold_in(key, head.number), stored, query)  # type: ignore[arg-type]
            return jnp.where(lots < rate, 0, shares / (1 - rate))

        dropping = None if key is None else dropout
        return read(head.queries, head.bank, head.beta, layer.separation, head.allowed, dropping)

    retrieved = _in_each_head(layer, inputs, causal, retrieve).swapaxes(0, 1)
    outputs = _project(layer.output_proj, retrieved.reshape(len(retrieved), -1))
    return outputs.astype(layer.output_proj.weight.dtype)


@eqx.filter_jit
def _weights(layer: Association, inputs: _Inputs, causal: bool) -> Array:
    def of_head(head: _Head) -> Float[Array, "queries stored"]:
        def of_query(scores: Array, mask: Array, query: Array) -> Array:
            if head.allowed is not None:
                mask &= head.allowed(query, jnp.arange(len(scores), dtype=jnp.int32))
            return weights(layer.separation, scores, mask, head.beta)

        return by_rows(
            of_query, head.queries, head.bank, jnp.arange(len(head.queries), dtype=jnp.int32)
        )

    return _in_each_head(layer, inputs, causal, of_head)
