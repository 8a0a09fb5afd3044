"""k-winners-take-all: a fixed number of units is on."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int

from hopjax.core.backend.keys import Keys
from hopjax.core.dynamics import Carry, Dynamics, Flags, Outlook
from hopjax.core.inputs.checks import LARGEST_COUNT, as_portion, is_concrete, require
from hopjax.core.inputs.spins import NOT_A_SPIN, are_spins, spins_from, widened
from hopjax.core.network import Network


class KWinners(Dynamics):
    """The k units with the largest fields turn on, and all others off.

    Among equal fields, units that are on win, and then the first ones. `k` may be traced.
    """

    stops_early: ClassVar[bool] = True
    moves_spins: ClassVar[bool] = True

    k: Int[Array, ""]

    def __init__(self, k: ArrayLike) -> None:
        count, is_count = as_portion("k", k, LARGEST_COUNT // 2)
        self.k = count if is_concrete(count) else jnp.where(is_count, count, -1)

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> "KWinners":
        require(self.k <= shape[-1], f"There are only {shape[-1]} units to win.")
        return self

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return Outlook(valid=self.k >= 0)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        fields = network.fields(widened(carry.states))
        ranks = jnp.lexsort([-carry.states, -fields]).argsort().astype(jnp.int32)
        is_sound = jnp.isfinite(fields) & (self.k <= network.n_units)
        after = jnp.where(is_sound, spins_from(ranks < self.k), NOT_A_SPIN)
        return Carry(after.astype(carry.states.dtype))

    def failed(self, carry: Carry) -> Flags:
        return ~are_spins(carry.states)
