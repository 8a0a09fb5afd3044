"""Settings that change with the step, such as a temperature or a gain."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.checks import require
from hopjax.core.closures import Closure
from hopjax.core.sharding import varying

Schedule = Callable[[Int[Array, ""]], ArrayLike]


class Survey(NamedTuple):
    """What a schedule does over the steps of one call."""

    steady_from: Int[Array, ""]  # the step from which it keeps one value
    last: Float[Array, ""]
    lowest: Float[Array, ""]  # NaN if any value is not finite


def as_schedule(name: str, schedule: Schedule) -> Closure:
    """A schedule whose numbers are leaves, so that new ones compile nothing."""

    def one_number(step: Array) -> Float[Array, ""]:
        value = jnp.asarray(schedule(step), float)
        require(value.ndim == 0, f"A schedule must give one {name}, not shape {value.shape}.")
        return value

    return Closure(one_number, np.int32(0))


@eqx.filter_jit
def survey(schedule: Schedule, steps: Any) -> Survey:
    """Look at every step. With none to look at, `last` is NaN."""

    def visit(step: Array, found: Survey) -> Survey:
        value = lax.stop_gradient(jnp.asarray(schedule(step), float))
        return Survey(
            jnp.where(value == found.last, found.steady_from, step),
            value,
            jnp.minimum(found.lowest, jnp.where(value < jnp.inf, value, jnp.nan)),
        )

    start = Survey(jnp.int32(0), jnp.array(jnp.nan, float), jnp.array(jnp.inf, float))
    return lax.fori_loop(jnp.int32(0), steps, visit, varying(start))
