"""The modern Hopfield network with real-valued states (Ramsauer et al. 2021)."""

import itertools
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from hopjax.core.backend.arithmetic import dots, matmul
from hopjax.core.backend.closures import Closure
from hopjax.core.backend.mesh import for_sharded_states
from hopjax.core.backend.pytrees import opaque, with_fields
from hopjax.core.inputs.checks import (
    as_choice,
    as_count,
    as_mask,
    as_numbers,
    as_positive,
    as_reals,
    is_concrete,
    on_device,
    require,
)
from hopjax.core.inputs.memory import require_memory
from hopjax.core.network import STACKED, Network
from hopjax.core.registry import register
from hopjax.modern import separations
from hopjax.modern.retrieval import Retrieval
from hopjax.modern.scores import measure_of
from hopjax.modern.separations import Epanechnikov, Polynomial, Separation
from hopjax.modern.streaming import Bank, Queries, by_rows, read

SCORES = ("dot", "cosine", "distance", "manhattan")
_RANKS = {"patterns": 2, "mask": 1, "values": 2}  # of each array in one memory

States = Float[Array, "*batch width"]


@register("modern")
class Memory(Network):
    """One update is q ← Xᵀ softmax(β X q), with the patterns as the rows of X. It never raises

    E = −(1/β) ln Σ exp(β x·q) + ½ q·q + (ln P)/β + ½ max ‖x‖².

    Args:
        patterns: shape (patterns, width). Leading axes, here or in `mask`, make a batch of
            memories, and must then be the leading axes of the states.
        beta: the inverse temperature. 1/√width gives a transformer's attention.
        mask: True for the patterns in use. The others may hold anything, even NaN.
        values: shape (patterns, outputs); what `retrieve` returns in place of the patterns.
        score: "dot"; "distance", which is −½‖q − x‖²; "manhattan", which is `−Σ |q − x|`; "cosine";
            or a function of one query and one pattern. Under the cosine, a state takes the weighted
            mean direction of the patterns times their weighted mean length.
        separation: "softmax"; the sparse "entmax" (of order 1.5) or "sparsemax"; or `TopK(k)`,
            `Polynomial(power)` or `Epanechnikov()`.
    """

    patterns: Float[Array, "*memories patterns width"]
    beta: Float[Array, ""]
    mask: Bool[Array, "*memories patterns"] | None
    values: Float[Array, "*memories patterns outputs"] | None
    score: str = eqx.field(static=True)
    separation: Separation = eqx.field(static=True)
    score_function: Closure | None = None  # if the score is "custom"

    def __init__(
        self,
        patterns: ArrayLike,
        beta: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        values: ArrayLike | None = None,
        score: str | Callable[[Array, Array], Array] = "dot",
        separation: Separation = "softmax",
    ) -> None:
        shape = as_numbers("patterns", patterns).shape
        require(0 not in shape, f"The memory is empty (shape {shape}). Give at least one pattern.")
        require(len(shape) >= 2, f"patterns must have shape (patterns, width), not {shape}.")
        self.beta = as_positive("beta", beta)
        self.mask = None if mask is None else on_device(as_mask("mask", mask))
        require(
            self.mask is None or self.mask.shape[-1] == shape[-2],
            f"The last axis of mask must hold one flag for each of the {shape[-2]} patterns.",
        )
        batches = [
            shape[:-2],
            as_numbers("values", 0 if values is None else values).shape[:-2],
            getattr(self.mask, "shape", ())[:-1],
        ]
        sizes = itertools.zip_longest(*(batch[::-1] for batch in batches), fillvalue=1)
        require(
            all(len(set(axis) - {1}) < 2 for axis in sizes),
            f"The leading axes of patterns, values and mask, {batches}, do not make one batch. For "
            "a mask for each query, give the patterns an axis for the queries: patterns[:, None].",
        )
        self.patterns = in_use("patterns", patterns, self.mask, squared=True)
        require(
            values is None or as_numbers("values", values).shape[-2:-1] == shape[-2:-1],
            f"values must have shape (patterns, outputs), with a row for each of {shape[-2]}.",
        )
        self.values = None if values is None else in_use("values", values, self.mask)
        self.score = "custom" if callable(score) else as_choice("score", score, SCORES)
        self.score_function = _traced_score(score, self.patterns) if callable(score) else None
        self.separation = separations.as_separation(separation)
        is_negative = self.score in ("distance", "manhattan")
        require(
            not (is_negative and isinstance(self.separation, Polynomial)),
            'A polynomial separation needs positive scores. Use score="cosine" or "dot".',
        )
        require(
            not (self.score in ("dot", "cosine") and isinstance(self.separation, Epanechnikov)),
            'The Epanechnikov separation needs distances. Use score="distance".',
        )

    @property
    def n_units(self) -> int:
        return self.patterns.shape[-1]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch of memories; () for one."""
        parts = ((getattr(self, name), rank) for name, rank in _RANKS.items())
        shapes = {array.shape[:-rank] for array, rank in parts if array is not None}
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)

    def as_states(self, values: ArrayLike, name: str = "states") -> States:
        require(self.beta.ndim == 0, STACKED)
        states, batch = as_reals(name, values, squared=True), self.batch_shape
        if states.shape[-1:] != (self.n_units,):
            swapped = (
                self.n_units in states.shape or states.shape[-1:] == self.patterns.shape[-2:-1]
            )
            raise ValueError(
                f"{name} has shape {states.shape}, but its last axis (-1) must be the patterns' "
                f"width, {self.n_units}." + " Is one of them transposed?" * swapped
            )
        if states.shape[:-1][: len(batch)] != batch:
            raise ValueError(
                f"{name} has shape {states.shape}, but its first axes must be the batch of "
                f"memories, {batch}."
            )
        require(states.size > 0, "There are no states. Give at least one.")
        is_narrow = states.dtype.itemsize < self.patterns.dtype.itemsize
        return states.astype(self.patterns.dtype) if is_narrow else states

    def accepts(self, states: States) -> Bool[Array, "*batch"]:
        return jnp.isfinite(states).all(-1) & (self.beta > 0)

    def unit_scales(self, states: States) -> States:
        resolution = jnp.full_like(states, lax.rsqrt(self.beta).astype(states.dtype))
        if self.score == "cosine":  # which sees only directions
            return resolution * jnp.linalg.norm(states, axis=-1, keepdims=True)
        return resolution

    def default_dynamics(self) -> Retrieval:
        return _default_dynamics(jax.config.read("jax_enable_x64"))

    def add_patterns(self, patterns: ArrayLike) -> "Memory":
        plain = self.values is None and self.batch_shape == ()
        require(plain, "Only one memory with no separate values can take more. Build a new one.")
        new = self.as_states(patterns, "patterns").reshape(-1, self.n_units)
        mask = None if self.mask is None else jnp.pad(self.mask, (0, len(new)), constant_values=1)
        rows = jnp.concatenate([self.patterns.astype(new.dtype), new])
        score = self.score_function or self.score
        return Memory(rows, self.beta, mask, score=score, separation=self.separation)

    def fields(self, states: ArrayLike) -> States:
        """The states after one update."""
        return self.raw_fields(self.as_states(states))

    def raw_fields(self, states: States) -> States:
        return for_each_memory(_update, self, states)

    def energy(self, states: States) -> Float[Array, "*batch"]:
        return for_each_memory(_energy, self, states)

    def retrieve(
        self, queries: ArrayLike, steps: int = 1, *, known: ArrayLike | None = None
    ) -> Float[Array, "*batch outputs"]:
        """Take `steps` updates. The last one sums the values, if there are separate ones.

        `known` is True for the entries of the queries that are given; the others may be NaN. The
        first update then scores only those, and every update keeps them.
        """
        steps = as_count("steps", steps, minimum=1)
        if known is None:
            return for_each_memory(_retrieve, self, self.as_states(queries, "queries"), (steps,))
        numbers = as_numbers("queries", queries)
        flags = as_mask("known", known, numbers.shape)
        xp: Any = np if is_concrete((numbers, flags)) else jnp
        flags = xp.broadcast_to(flags, numbers.shape)
        states = self.as_states(xp.where(flags, numbers, xp.zeros_like(numbers)), "queries")
        rows = jnp.concatenate([states, jnp.asarray(flags, states.dtype)], axis=-1)
        return for_each_memory(_retrieve, self, rows, (steps,))

    def weights(self, states: ArrayLike) -> Float[Array, "*batch patterns"]:
        """The weight that each state gives each pattern. This is the matrix that others avoid."""
        queries = self.as_states(states)
        n_bytes = queries.dtype.itemsize * math.prod(queries.shape[:-1]) * self.patterns.shape[-2]
        require_memory(n_bytes, "The weights", "Ask for fewer states at a time.")
        return for_each_memory(_weights, self, queries)

    def scored(self, states: Queries) -> tuple[Queries, Bank]:
        """For one memory: the queries and keys from which the scores come.

        Partial states are twice as long, as `measure_of` takes them.
        """
        keys, is_partial = self.patterns, states.shape[1] != self.n_units
        centre, bank = lax.stop_gradient(self.mean()), Bank(keys, keys, self.mask)
        if self.score == "cosine":
            directions, lengths = _polar(keys)
            bank = Bank(directions, jnp.concatenate([directions, lengths], axis=1), self.mask)
            states = states if is_partial else _polar(states)[0]
        if is_partial or self.score in ("manhattan", "custom"):
            return states, bank._replace(
                measure=measure_of(self.score, self._scorer, centre, is_partial)
            )
        return states, bank._replace(centre=centre) if self.score == "distance" else bank

    def _scorer(self, query: Array, pattern: Array) -> Float[Array, ""]:
        assert self.score_function is not None
        dtype = self.score_function.outputs.dtype
        return self.score_function(query.astype(dtype), pattern.astype(dtype)).astype(query.dtype)

    def mean(self) -> Float[Array, "width"]:
        """For one memory: the mean of the patterns in use."""
        used = jnp.ones(len(self.patterns), bool) if self.mask is None else self.mask
        return matmul(used, self.patterns) / used.sum().clip(1).astype(self.patterns.dtype)


def _traced_score(function: Callable[..., Any], patterns: Array) -> Closure:
    example = np.zeros(patterns.shape[-1], patterns.dtype)
    with jax.default_matmul_precision("highest"):
        traced = Closure(
            lambda *pair: jnp.asarray(function(*pair), example.dtype), example, example
        )
    shape = traced.outputs.shape
    require(
        shape == (), f"score must give one number for a query and a pattern, not shape {shape}."
    )
    return traced


@cache
def _default_dynamics(x64: bool) -> Retrieval:
    return Retrieval()  # building one takes longer than a small retrieval


def in_use(name: str, rows: ArrayLike, mask: Array | None, squared: bool = False) -> Array:
    """Finite rows, with zeros for those that no query may see."""
    if mask is None:
        return as_reals(name, rows, squared)
    numbers = as_numbers(name, rows)
    extra = mask.ndim + 1 - numbers.ndim
    xp: Any = np if is_concrete((numbers, mask)) else jnp
    seen = xp.asarray(mask).any(tuple(range(max(0, extra))))
    seen = seen.reshape((1,) * max(0, -extra) + seen.shape)
    shared = tuple(axis for axis, size in enumerate(numbers.shape[:-2]) if size == 1)
    return as_reals(name, xp.where(seen.any(shared, keepdims=True)[..., None], numbers, 0), squared)


def _polar(rows: Array) -> tuple[Array, Float[Array, "rows 1"]]:
    largest = lax.stop_gradient(jnp.abs(rows).max(1, keepdims=True))
    scaled = rows / jnp.where(largest == 0, 1, largest)  # tiny rows' squares would be zero
    lengths = jnp.sqrt(jnp.where(largest == 0, 1, dots(scaled, scaled)[:, None]))
    return scaled / lengths, largest * lengths


@partial(jax.jit, static_argnums=(0, 3))
@for_sharded_states
def for_each_memory(
    function: Callable[..., Any], memory: Memory, states: States, settings: tuple = ()
) -> Any:
    """`function(one memory, its queries as rows, *settings)`, laid out as the states' batch."""
    memory, batch = opaque(memory), memory.batch_shape

    def one(queries: Queries, *arrays: Any) -> Any:
        parts = dict(zip(_RANKS, arrays, strict=True)) | {"beta": memory.beta}
        reals = {k: v.astype(queries.dtype) for k, v in parts.items() if eqx.is_inexact_array(v)}
        return function(with_fields(memory, **parts | reals), queries, *settings)

    # An array that lacks a leading axis is shared along it, and is not copied.
    arrays, depths = [], []
    for name, rank in _RANKS.items():
        array = getattr(memory, name)
        depths.append(0 if array is None else array.ndim - rank)
        leading = batch[len(batch) - depths[-1] :]
        arrays.append(
            None if array is None else jnp.broadcast_to(array, leading + array.shape[-rank:])
        )
    mapped: Any = one
    for level in range(len(batch)):
        mapped = jax.vmap(mapped, (0, *(0 if depth > level else None for depth in depths)))
    results = mapped(states.reshape(*batch, -1, states.shape[-1]), *arrays)
    return jax.tree.map(lambda a: a.reshape(states.shape[:-1] + a.shape[len(batch) + 1 :]), results)


def _update(memory: Memory, states: Queries) -> Queries:
    queries, bank = memory.scored(states)
    may_miss = isinstance(memory.separation, Epanechnikov)
    if may_miss:  # a last column sums the weights
        bank = bank._replace(values=jnp.pad(bank.values, ((0, 0), (0, 1)), constant_values=1))
    sums = read(queries, bank, memory.beta, memory.separation)
    if may_miss:
        return jnp.where(sums[:, -1:] > 0, sums[:, :-1], states[:, : memory.n_units])
    return sums[:, :-1] * sums[:, -1:] if memory.score == "cosine" else sums


def _retrieve(memory: Memory, states: Queries, steps: int) -> Array:
    given, known = states[:, : memory.n_units], states[:, memory.n_units :] > 0

    def update(_: Any, states: Queries) -> Queries:
        after = _update(memory, states)
        return jnp.where(known, given, after) if known.size else after

    updates = steps if memory.values is None else steps - 1
    if updates and known.size:
        states, updates = update(0, states), updates - 1
    if updates:
        states = lax.fori_loop(0, updates, update, states)
    if memory.values is None:
        return states
    queries, bank = memory.scored(states)
    return read(queries, bank._replace(values=memory.values), memory.beta, memory.separation)


def _weights(memory: Memory, states: Queries) -> Float[Array, "queries patterns"]:
    weights = partial(separations.weights, memory.separation, beta=memory.beta)
    return by_rows(weights, *memory.scored(states))


def _energy(memory: Memory, states: Queries) -> Float[Array, "queries"]:
    queries, bank = memory.scored(states)
    maximum = partial(separations.smooth_maximum, memory.separation, beta=memory.beta)
    if memory.score not in ("dot", "cosine"):  # a distance holds the ½ q·q already
        return -by_rows(maximum, queries, bank)
    ceiling = dots(bank.keys, bank.keys).max(where=bank.mask, initial=0) / 2
    own = 0.5 if memory.score == "cosine" else dots(queries, queries) / 2
    return own + ceiling - by_rows(maximum, queries, bank)
