"""Sums and multiples of pairwise networks, with each term kept in its own form."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.dynamics import Dynamics
from hopjax.core.engine.couplings import Caches, Couplings, Scalar, couplings_of
from hopjax.core.engine.pairwise_couplings import Block, Flips, PairwiseCouplings
from hopjax.core.engine.raw_fields import raw_fields
from hopjax.core.inputs.checks import as_scalar, is_concrete, on_device, require
from hopjax.core.inputs.weights import rounding
from hopjax.core.networks.pairwise import PairwiseNetwork, require_pairwise
from hopjax.core.registry import register
from hopjax.core.updates import Alternating, Asynchronous

_FINEST_DIVISION, _WIDEST_RATIO = 1000, 2**20

Ratios = Float[Array, "terms"]


@register("sum")
class SumNetwork(PairwiseNetwork):
    """h = Σ_k c_k h_k, biases included. Write it as `a + 0.5 * b`.

    The raw field is Σ r_k raw_k. The scale is chosen to make each r_k an integer, if the terms'
    strengths are in a simple ratio, so that ties among integer weights stay exact.
    """

    terms: tuple[PairwiseNetwork, ...]
    coefficients: Float[Array, "terms"]

    def __init__(self, terms: Sequence[PairwiseNetwork], coefficients: Sequence[ArrayLike]) -> None:
        flat_terms: list[PairwiseNetwork] = []
        flat_coefficients: list[Array] = []
        for term, given in zip(terms, coefficients, strict=True):
            require_pairwise(term)
            require(not term.is_stack, "Add stacks of networks under jax.vmap.")
            coefficient = as_scalar("A network's coefficient", given, low=-1e30, high=1e30)
            if type(term) is SumNetwork:
                flat_terms += term.terms
                flat_coefficients.append(coefficient * term.coefficients)
            else:
                flat_terms.append(term)
                flat_coefficients.append(coefficient[None])
        sizes = sorted({term.n_units for term in flat_terms})
        require(len(sizes) == 1, f"Networks of {sizes} units cannot be added. Give them one size.")
        self.terms = tuple(flat_terms)
        self.coefficients = on_device(jnp.concatenate(flat_coefficients))

    @property
    def n_units(self) -> int:
        return self.terms[0].n_units

    @property
    def is_stack(self) -> bool:
        return self.coefficients.ndim > 1

    @property
    def n_left(self) -> int | None:
        """The size of the left layer, if all terms have the same two layers."""
        sizes = {getattr(term, "n_left", None) for term in self.terms}
        return sizes.pop() if len(sizes) == 1 else None

    @property
    def bias(self) -> Float[Array, "units"]:
        biases = jnp.stack([term.bias.astype(float) for term in self.terms], axis=-2)
        return (self.coefficients[..., None] * biases).sum(-2)

    @property
    def scale(self) -> Float[Array, ""]:
        return _common_unit(self._strengths())

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        return _combine(self._ratios(), [raw_fields(term, states) for term in self.terms])

    def raw_matrix(self) -> Num[Array, "target source"]:
        return _combine(self._ratios(), [term.raw_matrix() for term in self.terms])

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return sum(_weighted(self._ratios(), [term.graded_fields(outputs) for term in self.terms]))  # type: ignore[return-value]

    def raw_ties(self) -> tuple[Num[Array, "units"], Num[Array, "units"]]:
        level: Any = sum(_weighted(self._ratios(), [term.raw_ties()[0] for term in self.terms]))
        return level, level

    def raw_rounding(self) -> Float[Array, "units"] | float:
        errors = [jnp.full(self.n_units, term.raw_rounding(), float) for term in self.terms]
        return sum(_weighted(jnp.abs(lax.stop_gradient(self._ratios())), errors))

    def is_symmetric(self) -> Any:
        each = functools.reduce(operator.and_, (term.is_symmetric() for term in self.terms))
        if is_concrete(each) and each:
            return True
        return super().is_symmetric()  # asymmetric terms may mirror each other

    def self_couplings(self) -> Float[Array, "units"]:
        each = [jnp.full(self.n_units, term.self_couplings(), float) for term in self.terms]
        return sum(_weighted(self.coefficients, each))  # type: ignore[return-value]

    def default_dynamics(self) -> Dynamics:
        """That of the terms, if they agree."""
        first, *others = (term.default_dynamics() for term in self.terms)
        agree = len({jax.tree.structure(one) for one in (first, *others)}) == 1
        fits = self.n_left is not None or not isinstance(first, Alternating)
        return first if agree and fits else Asynchronous()

    def couplings(self, n_cues: int) -> Couplings:
        parts = tuple(couplings_of(term, n_cues) for term in self.terms)
        has_blocks = all(isinstance(part, PairwiseCouplings) for part in parts)
        kind = _SummedBlocks if has_blocks else _Summed
        return kind(parts, self._ratios())

    def _strengths(self) -> Ratios:
        return self.coefficients * jnp.stack([term.scale.astype(float) for term in self.terms], -1)

    def _ratios(self) -> Ratios:
        ratios = self._strengths() / self.scale
        correction = jnp.where(_is_near_integer(ratios), jnp.round(ratios) - ratios, 0)
        return ratios + lax.stop_gradient(correction)


@jax.jit
@functools.partial(jnp.vectorize, signature="(terms)->()")
def _common_unit(strengths: Ratios) -> Float[Array, ""]:
    """The largest number of which all are multiples, or else the size of the smallest."""
    sizes = jnp.abs(strengths)
    smallest = jnp.where(sizes == 0, jnp.inf, sizes).min().clip(sizes.max() / _WIDEST_RATIO)
    smallest = jnp.where(sizes.max() == 0, 1, smallest)
    units = smallest / jnp.arange(1, _FINEST_DIVISION + 1, dtype=sizes.dtype)
    return units[_is_near_integer(sizes[None] / units[:, None]).all(1).argmax()]


def _is_near_integer(ratios: Array) -> Array:
    return jnp.abs(ratios - jnp.round(ratios)) <= rounding(jnp.abs(ratios))


def _weighted(ratios: Ratios, values: Sequence[Array]) -> list[Array]:
    return [ratios[place] * value.astype(ratios.dtype) for place, value in enumerate(values)]


def _combine(ratios: Ratios, values: Sequence[Array]) -> Array:
    """Σ r_k value_k. A multiple of one integer term has r = ±1 or 0, and stays an integer."""
    if len(values) == 1 and is_integer(values[0]):
        (value,) = values
        wide = value.astype(jnp.int32) if value.dtype.itemsize < 4 else value
        return jnp.round(ratios[0]).astype(wide.dtype) * wide
    return functools.reduce(operator.add, _weighted(ratios, values))


class _Summed(Couplings):
    """Each term keeps its own cache."""

    parts: tuple[Any, ...]
    ratios: Ratios

    def caches(self, network: Any, states: Array) -> Caches:
        return [
            part.caches(term, states) for part, term in zip(self.parts, network.terms, strict=True)
        ]

    def field(self, cache: list[Any], unit: Scalar, spin: Scalar) -> Array:
        pairs = zip(self.parts, cache, strict=True)
        return _combine(self.ratios, [part.field(own, unit, spin) for part, own in pairs])

    def flip(self, cache: list[Any], unit: Scalar, spin: Scalar, state: Array) -> list[Any]:
        return [
            part.flip(own, unit, spin, state) for part, own in zip(self.parts, cache, strict=True)
        ]

    def _pair_sums(self, network: Any, caches: Caches, states: Array) -> Array:
        terms = zip(self.parts, network.terms, caches, strict=True)
        return _combine(self.ratios, [part._pair_sums(*own, states) for part, *own in terms])

    def _fits_kernel(self) -> bool:
        return all(part._fits_kernel() for part in self.parts)


class _SummedBlocks(_Summed, PairwiseCouplings):
    @property
    def is_one_block(self) -> bool:  # type: ignore[override]
        return all(part.is_one_block for part in self.parts)

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        pairs = zip(self.parts, caches, strict=True)
        blocks = [part.block(own, units, spins) for part, own in pairs]

        def fields_after(flips: Flips) -> Array:
            return _combine(self.ratios, [block.fields_after(flips) for block in blocks])

        return Block(
            _combine(self.ratios, [block.fields for block in blocks]),
            fields_after,
            lambda flips: [block.caches_after(flips) for block in blocks],
        )
