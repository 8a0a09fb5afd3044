"""A Monte Carlo sweep of a sparse network, with its replicas side by side in the SIMD lanes.

All replicas visit the same unit at once, so an edge is looked up once for all of them. Nothing is
cached: each visit sums the edges into its unit.
"""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Int8, Num

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.cpu import VECTOR, as_one_kernel, get, put
from hopjax.core.backend.segments import in_order_of, segment_starts, segment_sum
from hopjax.core.backend.sharding import varying
from hopjax.core.engine.colouring import ColourClasses
from hopjax.core.engine.couplings import Scalar
from hopjax.core.inputs.spins import spins_from

Lanes = Int8[Array, "units lanes"]
# From the turn, its unit and that unit's spins, the raw field at which each replica goes up.
Thresholds = Callable[[Scalar, Scalar, Int8[Array, "lanes"]], Num[Array, "lanes"]]

_TERMS = 256  # in one running sum, whose rounding errors would otherwise add up


class Rows(eqx.Module):
    """The edges into each unit, as a row. Rows lie in the order in which they are visited."""

    row_of: Int[Array, "units"]
    starts: Int[Array, "units+1"]
    targets: Int[Array, "edges"]
    sources: Int[Array, "edges"]
    weights: Num[Array, "edges"]
    offsets: Num[Array, "units"]  # which are added to the fields
    totals: Num[Array, "units"]  # of each row
    reach: Num[Array, ""]  # the largest size of a field

    def __init__(self, network: Any, order: Int[Array, "units"] | None = None) -> None:
        n_units, (targets, sources, weights) = network.n_units, network.edges()
        if weights.size == 0:  # an empty array cannot be indexed
            targets, sources, weights = (jnp.zeros(1, a.dtype) for a in (targets, sources, weights))
        rows = jnp.arange(n_units, dtype=jnp.int32)
        self.row_of = rows if order is None else rows.at[order].set(rows)
        self.starts = segment_starts(self.row_of[targets], n_units)
        edges = in_order_of(self.row_of[targets], self.starts)
        self.targets, self.sources = targets[edges], sources[edges]
        self.weights, self.offsets = weights[edges], jnp.zeros(n_units, weights.dtype)
        self.totals = segment_sum(weights, targets, n_units)
        self.reach = segment_sum(jnp.abs(weights), targets, n_units).max()

    def fields_fit(self, dtype: Any) -> Bool[Array, ""]:
        """Whether these integers hold each field, and a threshold beyond it on either side."""
        return self.reach < jnp.iinfo(dtype).max

    def field(self, spins: Lanes, unit: Scalar, dtype: Any) -> Num[Array, "lanes"]:
        """Inside a CPU kernel. Narrow integers may wrap on the way, and still end right."""

        # Processors cannot multiply bytes. Those start with all sources up, and select instead.
        is_byte = dtype == jnp.int8

        def add_edge(edge: Scalar, field: Array) -> Array:
            source = get(spins, get(self.sources, edge).astype(jnp.uint32))
            weight = get(self.weights, edge).astype(dtype)
            if is_byte:
                return field - jnp.where(source < 0, 2 * weight, 0)
            return field + weight * source.astype(dtype)

        start = get(self.offsets, unit) + (get(self.totals, unit) if is_byte else 0)
        row, field = get(self.row_of, unit), jnp.full(spins.shape[1], start.astype(dtype))
        first, last = (get(self.starts, row + end).astype(jnp.uint32) for end in (0, 1))
        return lax.fori_loop(first, last, add_edge, varying(field))

    def fields(self, spins: Lanes, first: Any = 0, n_edges: int | None = None) -> Array:
        """By array operations. They are right on the units whose rows lie within these edges."""
        edges: tuple[Array, ...] = self.targets, self.sources, self.weights
        if n_edges is not None and n_edges < len(self.weights):
            edges = tuple(lax.dynamic_slice_in_dim(array, first, n_edges) for array in edges)
        targets, sources, weights = edges
        terms = weights[:, None] * spins[sources].astype(weights.dtype)
        return self.offsets[:, None] + segment_sum(terms, targets, len(spins))


def filled(array: Array) -> Array:
    """With idle lanes up to the end of the last vector."""
    return jnp.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % VECTOR)])


def flip_in_lanes(
    rows: Rows, order: Int[Array, "turns"], spins: Lanes, thresholds: Thresholds, dtype: Any
) -> Lanes:
    """On a CPU, with fields of this dtype. The number of lanes is a multiple of `VECTOR`."""

    def visit(turn: Scalar, spins: Lanes) -> Lanes:
        unit = get(order, turn)
        goes_up = rows.field(spins, unit, dtype) >= thresholds(turn, unit, get(spins, unit))
        return put(spins, unit, spins_from(goes_up))

    return as_one_kernel(lambda zero: lax.fori_loop(zero, len(order), visit, varying(spins)))


def flip_by_colours(
    rows: Rows, classes: ColourClasses, spins: Lanes, thresholds: Num[Array, "units lanes"]
) -> Lanes:
    """On an accelerator, a class at a time. No loop here has a length that the host must test."""
    sizes = jnp.bincount(classes.colours, length=classes.n_colours)
    first_edges = rows.starts[jnp.cumsum(sizes) - sizes]

    def update(colour: Scalar, spins: Lanes) -> Lanes:
        fields = rows.fields(spins, first_edges[colour], classes.most_edges)
        is_due = (classes.colours == colour.astype(jnp.int32))[:, None]
        return jnp.where(is_due, spins_from(fields >= thresholds), spins)

    return lax.fori_loop(0, classes.n_colours, update, varying(spins))


def in_narrowest[Output](rows: Rows, work: Callable[[Any], Output]) -> Output:
    """`work(dtype)` on a CPU, in bytes if the fields fit: they fill a quarter of the vectors."""
    wide = rows.weights.dtype
    if not is_integer(rows.weights):
        return work(wide)
    return lax.cond(rows.fields_fit(jnp.int8), lambda: work(jnp.int8), lambda: work(wide))


def narrowed(thresholds: Array, dtype: Any) -> Array:
    """Thresholds that decide as they did, for fields that fit `dtype`."""
    if thresholds.dtype == dtype:
        return thresholds
    return thresholds.clip(jnp.iinfo(dtype).min, jnp.iinfo(dtype).max).astype(dtype)


def pair_sums(rows: Rows, spins: Lanes) -> Float[Array, "lanes"]:
    """Σ s × raw field, for each replica."""

    def signed(fields: Array, spins: Array) -> Array:
        return jnp.where(spins > 0, fields, -fields)

    def in_a_kernel(dtype: Any) -> Array:
        def add_unit(unit: Scalar, total: Array) -> Array:
            return total + signed(rows.field(spins, unit, dtype), get(spins, unit)).astype(float)

        def sum_part(part: Scalar, sums: Array) -> Array:
            units = part * _TERMS, jnp.minimum((part + 1) * _TERMS, len(spins))
            return put(
                sums, part, lax.fori_loop(*units, add_unit, varying(jnp.zeros(spins.shape[1])))
            )

        blank = varying(jnp.zeros((-(-len(spins) // _TERMS), spins.shape[1])))
        return as_one_kernel(lambda zero: lax.fori_loop(zero, len(blank), sum_part, blank)).sum(0)

    return lax.platform_dependent(
        cpu=lambda: in_narrowest(rows, in_a_kernel),
        default=lambda: signed(rows.fields(spins), spins).astype(float).sum(0),
    )
