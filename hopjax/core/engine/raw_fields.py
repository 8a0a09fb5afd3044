"""Fields in the form that updates compare: h = scale × (raw − level).

A network whose sums are integers gives `raw_fields`, and may give `raw_scale`, `raw_ties` and
`raw_rounding`. Its signs and ties are then exact. For any other, the raw fields are the fields.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Num

from hopjax.core.driven import External
from hopjax.core.engine.choice import author_of, is_built_in, stands_in
from hopjax.core.inputs.spins import widened
from hopjax.core.network import Network

Levels = Float[Array, "*#cues units"]


def has_raw_fields(network: Network) -> bool:
    """Whether the network gives raw fields, and no subclass has since changed its fields."""
    return stands_in(network, "raw_fields", "fields")


def has_raw_energy(network: Network) -> bool:
    """Whether its energy follows from its raw fields, as that of pairwise weights does."""
    return stands_in(network, "raw_energy", "energy", "fields")


def raw_fields(network: Any, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
    """The raw fields, or else the fields in float32 or wider."""
    if has_raw_fields(network):
        return network.raw_fields(as_taken_by(network, states))
    fields = network.fields(widened(states))
    return fields if fields.dtype == jnp.float64 else fields.astype(jnp.float32)


def as_taken_by(network: Network, states: Array) -> Array:
    """The states for its `raw_fields`: int32 in place of bytes, unless that is built in."""
    return states if is_built_in(author_of(type(network), "raw_fields")) else widened(states)


def raw_rounding(network: Network) -> Float[Array, "units"] | float:
    """How far rounding may leave each unit's raw field from its true value."""
    return _optional(network, "raw_rounding", 0.0)


class Ties(NamedTuple):
    """Raw fields from `low` to `high` stand for a field of zero."""

    low: Levels
    high: Levels
    scale: Float[Array, ""]

    @classmethod
    def of(cls, network: Network) -> "Ties":
        """As the network gives them."""
        levels = _optional(network, "raw_ties", (0.0, 0.0))
        low, high = (jnp.full(network.n_units, level, float) for level in levels)
        return cls(low, high, jnp.asarray(_optional(network, "raw_scale", 1.0), float))

    def under(self, external: External | None) -> "Ties":
        """An external field moves the ties just as a bias does."""
        if external is None:
            return self
        low, high, field = jnp.broadcast_arrays(self.low, self.high, external.astype(float))
        return Ties(shifted(low, field, self.scale), shifted(high, field, self.scale), self.scale)


def shifted(level: Any, field: Levels, scale: Float[Array, ""]) -> Levels:
    """level − field / scale. A field of 0.07 at scale 0.01 stands for 7, and not for 7.0000005."""
    shift = field / scale
    result = level - shift
    rounding = 2 * jnp.finfo(result.dtype).eps * (jnp.abs(level) + jnp.abs(shift))
    nearest = jnp.round(result)
    return jnp.where((jnp.abs(result - nearest) <= rounding) & (scale != 1), nearest, result)


def _optional(network: Network, method: str, default: Any) -> Any:
    describes_raw_fields = has_raw_fields(network) or stands_in(network, method, "fields")
    if describes_raw_fields and hasattr(network, method):
        return getattr(network, method)()
    return default
