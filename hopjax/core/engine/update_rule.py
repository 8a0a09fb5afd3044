"""The rule for one ±1 unit: it goes up when its raw field reaches a threshold.

Bias, input, temperature, ties and clamping all come down to where that threshold lies. In terms of
the field h, and for a uniform u, it lies at

    Glauber:     (T/2) ln(u / (1 − u)),   so that P(+1) = 1 / (1 + exp(−2h/T));
    Metropolis:  −s (T/2) ln u,           so that P(flip) = min(1, exp(−2sh/T)).
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Int8, Num

from hopjax.core.backend.accelerators import cond_on_cpu
from hopjax.core.backend.cpu import get
from hopjax.core.backend.keys import Keys, thermal_noise
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.backend.sharding import varying
from hopjax.core.engine.raw_fields import Ties

TIES = ("up", "down", "keep")

_QUANTILES = {"glauber": lambda u: jnp.log(u / (1 - u)), "metropolis": lambda u: -jnp.log(u)}
RULES = tuple(_QUANTILES)


class UpdateRule(eqx.Module):
    """The thresholds of one step, for raw fields of one dtype."""

    if_up: Num[Array, "*#cues units"]  # at zero temperature, for a unit that is now +1
    if_down: Num[Array, "*#cues units"]
    centre: Float[Array, "*#cues units"]
    spread: Float[Array, ""] | Float[Array, "cues 1"]
    rule: str = eqx.field(static=True)
    unit_axis: int = eqx.field(static=True)

    def __init__(
        self, ties: Ties, tie: str, temperature: Any, dtype: Any, rule: str = "glauber"
    ) -> None:
        low, high, scale = ties
        tie_goes_up, tie_goes_down = _at_least(low, dtype), _above(high, dtype)
        self.if_up = tie_goes_down if tie == "down" else tie_goes_up
        self.if_down = tie_goes_up if tie == "up" else tie_goes_down
        self.centre = low / 2 + high / 2
        spread = jnp.asarray(temperature, float) / (2 * scale)
        self.spread = spread[:, None] if spread.ndim else spread
        self.rule, self.unit_axis = rule, -1

    def of_cue(self, cue: Int[Array, ""]) -> "UpdateRule":
        """Under an input or a temperature for each cue, each has its own thresholds."""
        return jax.tree.map(lambda array: get(array, cue) if array.ndim == 2 else array, self)

    def transposed(self) -> "UpdateRule":
        """For states of shape (units, cues)."""
        rule = jax.tree.map(lambda array: jnp.atleast_2d(array).T if array.ndim else array, self)
        return with_fields(rule, unit_axis=-2)

    def thresholds(
        self,
        states: Int8[Array, "*cues units"],
        clamped: Bool[Array, "*cues units"] | None,
        key: Keys = None,
        streams: Any = 0,
    ) -> Num[Array, "*cues units"]:
        """For one cue or a batch, each with its noise stream. With no key, T is taken as zero."""
        dtype, up = self.if_up.dtype, varying(states) > 0

        def across(values: Array) -> Array:
            return jnp.broadcast_to(values, states.shape)

        def cold() -> Array:
            return jnp.where(up, across(self.if_up), across(self.if_down))

        def warm() -> Array:
            axis, spread = self.unit_axis, across(self.spread)
            noise = thermal_noise(_QUANTILES[self.rule], key, streams, states.shape[axis], axis)
            shift = spread * across(noise).astype(spread.dtype)
            if self.rule == "metropolis":
                shift = jnp.where(up, shift, -shift)
            noisy = _at_least(across(self.centre) + shift, dtype)
            return varying(jnp.where(spread > 0, noisy, cold()) if self.spread.ndim else noisy)

        cond: Any = cond_on_cpu if jnp.ndim(streams) else lax.cond  # one cue is in a CPU kernel
        thresholds = cold() if key is None else cond((self.spread > 0).any(), warm, cold)
        if clamped is None:
            return thresholds
        lowest, highest = _extremes(dtype)
        return jnp.where(across(clamped), jnp.where(up, lowest, highest), thresholds)

    def by_turn(
        self,
        order: Int[Array, "*#cues turns"],
        clamped: Bool[Array, "*cues units"] | None,
        key: Keys,
        streams: Any,
    ) -> Num[Array, "2 *cues turns"]:
        """For visits with replacement: each turn's threshold if its unit is up, and if down."""
        axis = self.unit_axis

        def visited(array: Any) -> Any:
            if array is None:
                return None
            if order.ndim == 1:
                return jnp.take(array, order, axis, mode="clip")
            return jnp.take_along_axis(jnp.broadcast_to(array, order.shape), order, axis)

        levels = {name: visited(getattr(self, name)) for name in ("if_up", "if_down", "centre")}
        shape = list(jnp.expand_dims(streams, axis).shape)
        shape[axis] = order.shape[-1]
        both = jnp.stack([jnp.full(shape, spin, jnp.int8) for spin in (1, -1)])
        return with_fields(self, **levels).thresholds(both, visited(clamped), key, streams)


def _extremes(dtype: Any) -> tuple[Any, Any]:
    if jnp.issubdtype(dtype, jnp.floating):
        return np.array(-np.inf, dtype), np.array(np.inf, dtype)
    return np.array(np.iinfo(dtype).min, dtype), np.array(np.iinfo(dtype).max, dtype)


def _at_least(level: Array, dtype: Any) -> Array:
    """The least value of `dtype` that is `level` or more. Conversions saturate."""
    return (level if jnp.issubdtype(dtype, jnp.floating) else jnp.ceil(level)).astype(dtype)


def _above(level: Array, dtype: Any) -> Array:
    """The least value of `dtype` that is more than `level`."""
    if not jnp.issubdtype(dtype, jnp.floating):
        return jnp.minimum(jnp.floor(level).astype(dtype), np.iinfo(dtype).max - 1) + 1
    level = lax.stop_gradient(level.astype(dtype))
    # The next number after zero is subnormal, and hardware may read that as zero.
    return jnp.maximum(jnp.nextafter(level, jnp.inf), level + jnp.finfo(dtype).tiny)
