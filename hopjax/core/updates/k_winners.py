"""k-winners-take-all: a fixed number of units is on."""

from typing import ClassVar

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, Num, UInt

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
        require(self.k <= shape[-1], f"k must be at most the number of units, {shape[-1]}.")
        return self

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return Outlook(valid=self.k >= 0)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        fields = network.fields(widened(carry.states))
        wins = _winners(fields, carry.states > 0, self.k)
        is_sound = jnp.isfinite(fields) & (self.k <= network.n_units)
        after = jnp.where(is_sound, spins_from(wins), NOT_A_SPIN)
        return Carry(after.astype(carry.states.dtype))

    def failed(self, carry: Carry) -> Flags:
        return ~are_spins(carry.states)


def _winners(
    fields: Num[Array, "cues units"], is_on: Bool[Array, "cues units"], k: Int[Array, ""]
) -> Bool[Array, "cues units"]:
    """The k-th largest field is found a bit at a time, which is much quicker than a sort."""
    levels = _in_order(fields)
    width = 8 * levels.dtype.itemsize

    def count(flags: Array) -> Int[Array, "cues 1"]:
        return flags.sum(-1, jnp.int32, keepdims=True)

    def try_bit(found: Array, bit: Array) -> tuple[Array, None]:
        return jnp.where(count(levels >= found | bit) >= k, found | bit, found), None

    bits = 1 << jnp.arange(width, dtype=levels.dtype)[::-1]
    last, _ = lax.scan(try_bit, jnp.zeros_like(levels[..., :1]), bits)
    wins = levels > last
    for tied in ((levels == last) & is_on, (levels == last) & ~is_on):
        wins |= tied & (tied.cumsum(-1, jnp.int32) <= k - count(wins))
    return wins


def _in_order(values: Num[Array, "*shape"]) -> UInt[Array, "*shape"]:
    """Unsigned integers that compare as the values do."""
    signed = jnp.dtype(f"int{8 * values.dtype.itemsize}")
    ordered = values.astype(signed)
    if jnp.issubdtype(values.dtype, jnp.floating):
        sizes = lax.bitcast_convert_type(jnp.abs(values), signed)
        ordered = jnp.where(values < 0, -sizes, sizes)
    return lax.bitcast_convert_type(ordered ^ jnp.iinfo(signed).min, f"u{signed.name}")
