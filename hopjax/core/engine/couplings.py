"""The fast path of asynchronous updates: a cache for each cue, and what a flip does to it."""

from abc import abstractmethod
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Num

from hopjax.core.backend.arithmetic import signed_sums
from hopjax.core.backend.cpu import get
from hopjax.core.backend.kernel_code import KernelCode
from hopjax.core.engine.choice import is_built_in, may_use
from hopjax.core.engine.raw_fields import raw_fields
from hopjax.core.inputs.spins import widened
from hopjax.core.network import Network

Scalar = Int[Array, ""]
Caches = Any  # a PyTree of arrays, each with a row for each cue


class Couplings(eqx.Module):
    """Reads one unit of one cue at a time, so that a flip need not compute all fields again.

    A network returns one from a method `couplings(self, n_cues)`. Its fields must equal the
    network's, or its raw fields if it has those. By default the cache holds them all.
    `hj.fast_paths(False)` gives the results to test it against.
    """

    # Whether float caches gather rounding errors from flip to flip, and so need renewing.
    accumulates: ClassVar[bool] = True

    def caches(self, network: Network, states: Int[Array, "cues units"]) -> Caches:
        """The cache of each state: an array, or a PyTree of arrays, with a row for each."""
        return raw_fields(network, states)

    def field(self, cache: Any, unit: Scalar, spin: Scalar) -> Num[Array, ""]:
        """The field on `unit`, whose state is `spin`, from one cue's cache."""
        return get(cache, unit)

    @abstractmethod
    def flip(self, cache: Any, unit: Scalar, spin: Scalar, state: Int[Array, "units"]) -> Any:
        """The cache once `unit` has flipped to `spin`, giving `state`."""

    def _fits_kernel(self) -> bool:
        return True

    def _pair_sums(self, network: Network, caches: Caches, states: Array) -> Float[Array, "cues"]:
        """Σ s × raw field, from which the energy of pairwise weights follows."""
        holds_fields = type(self).field is Couplings.field
        fields = caches if holds_fields else raw_fields(network, states)
        return signed_sums(fields.astype(float), states > 0)


def couplings_of(network: Network, n_cues: int) -> Couplings:
    """The network's own couplings if they may be used, else ones that work for any network."""
    own = own_couplings(network, n_cues)
    if own is None:
        return RecomputedFields(network)
    return own if is_built_in(type(own)) else Translated(own, network)


def own_couplings(network: Any, n_cues: int) -> Couplings | None:
    """What the network offers, unless fast paths are off or a subclass has changed its fields."""
    is_allowed = may_use(network, "couplings", "fields", "raw_fields")
    return network.couplings(n_cues) if is_allowed else None


class RecomputedFields(Couplings):
    """The path for any network: compute all fields again after each flip."""

    accumulates: ClassVar[bool] = False

    network: Network

    def flip(self, cache: Array, unit: Scalar, spin: Scalar, state: Array) -> Array:
        return raw_fields(self.network, state[None])[0]

    def _fits_kernel(self) -> bool:
        return False


class Translated(Couplings):
    """Couplings written in ordinary JAX, put into the form that a CPU kernel needs."""

    original: Couplings
    field_code: KernelCode
    flip_code: KernelCode

    def __init__(self, original: Couplings, network: Network) -> None:
        self.original = original
        states, scalar = jnp.ones((1, network.n_units), jnp.int32), jnp.int32(1)
        cache = jax.tree.map(lambda array: array[0], original.caches(network, states))
        self.field_code = KernelCode(original.field, cache, scalar, scalar)
        self.flip_code = KernelCode(original.flip, cache, scalar, scalar, states[0])

    @property
    def accumulates(self) -> bool:  # type: ignore[override]
        return self.original.accumulates

    def caches(self, network: Network, states: Array) -> Caches:
        return self.original.caches(network, widened(states))

    def field(self, cache: Any, unit: Scalar, spin: Scalar) -> Num[Array, ""]:
        return self.field_code(cache, unit, widened(spin))

    def flip(self, cache: Any, unit: Scalar, spin: Scalar, state: Array) -> Any:
        return self.flip_code(cache, unit, widened(spin), widened(state))

    def _fits_kernel(self) -> bool:
        return self.field_code.fits and self.flip_code.fits
