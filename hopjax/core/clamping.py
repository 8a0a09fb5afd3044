"""Real-valued units that are held where they started."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from hopjax.core.backend.pytrees import with_fields
from hopjax.core.inputs.checks import as_numbers, is_concrete, on_device, require
from hopjax.core.network import Network


class Clamps(eqx.Module):
    """Flags that are shaped like the states, or that broadcast to them.

    For structured states one flag may stand for a whole part, and a dict may leave parts out.
    """

    flags: Any
    batch: tuple[int, ...] | None = eqx.field(static=True)  # of the call, once that is known

    def __init__(self, clamped: Any) -> None:
        self.flags = jax.tree.map(_as_flags, clamped, is_leaf=is_listed_array)
        self.batch = None

    def for_call(self, shape: tuple[int, ...]) -> "Clamps":
        """For states of this shape, as rows of units."""
        return with_fields(self, batch=shape[:-1])

    def rows(self, network: Network, states: Array) -> Bool[Array, "cues units"]:
        """A flag for each entry of `states`."""
        batch = states.shape[:-1] if self.batch is None else self.batch
        parts, flags = network.shaped(jnp.zeros((*batch, network.n_units))), self.flags
        if isinstance(parts, Mapping) and isinstance(flags, Mapping):
            flags = dict.fromkeys(parts, False) | dict(flags)
        try:
            flags = jax.tree.map(
                lambda flag, part: jnp.broadcast_to(flag, part.shape),
                jax.tree.broadcast(flags, parts),
                parts,
            )
        except ValueError:
            raise ValueError(
                f"clamped has shapes {jax.tree.map(jnp.shape, self.flags)}, which do not broadcast "
                f"to those of the states, {jax.tree.map(jnp.shape, parts)}."
            ) from None
        return jnp.concatenate(
            [part.reshape(len(states), -1) for part in jax.tree.leaves(flags)], 1
        )


def is_listed_array(value: Any) -> bool:
    """Whether it is a list of numbers, which stands for an array and is no PyTree."""
    return isinstance(value, list) and all(
        isinstance(leaf, int | float) for leaf in jax.tree.leaves(value)
    )


def _as_flags(values: Any) -> Bool[Array, "*shape"]:
    flags = as_numbers("clamped", values)
    is_plain = flags.dtype == bool or (is_concrete(flags) and ((flags == 0) | (flags == 1)).all())
    require(is_plain, "clamped must hold True or False for each unit, not indices or signs.")
    return on_device(flags, bool)
