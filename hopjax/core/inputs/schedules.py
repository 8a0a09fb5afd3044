"""Settings that change with the step, such as a temperature or a gain."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.backend.closures import Closure
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.backend.sharding import varying
from hopjax.core.inputs.checks import require

Schedule = Callable[[Int[Array, ""]], ArrayLike]

IS_SCHEDULE = {"is_schedule": True}  # the metadata of a field that may hold one


class Survey(NamedTuple):
    """What a schedule does over the steps of one call."""

    steady_from: Int[Array, ""]  # the step from which it keeps one value
    last: Float[Array, "*shape"]
    lowest: Float[Array, ""]  # NaN if any value is not finite


def with_traced_schedules[Module: eqx.Module](dynamics: Module) -> Module:
    """A copy in which the numbers of each schedule are leaves, so that new ones compile nothing."""
    for field in dataclasses.fields(dynamics):
        value = getattr(dynamics, field.name)
        if "is_schedule" in field.metadata and callable(value) and not isinstance(value, Closure):
            dynamics = with_fields(dynamics, **{field.name: _traced(field.name, value)})
    return dynamics


def _traced(name: str, schedule: Schedule) -> Closure:
    def one_number(step: Array) -> Float[Array, ""]:
        value = jnp.asarray(schedule(step), float)
        require(value.ndim == 0, f"A schedule must give one {name}, not shape {value.shape}.")
        return value

    return Closure(one_number, np.int32(0))


@filter_jit
def survey(schedule: Schedule, steps: Any) -> Survey:
    """Look at every step. With none to look at, `last` is NaN."""

    def visit(step: Array, found: Survey) -> Survey:
        value = lax.stop_gradient(jnp.asarray(schedule(step), float))
        return Survey(
            jnp.where(jnp.all(value == found.last), found.steady_from, step),
            value,
            jnp.minimum(found.lowest, jnp.where(value < jnp.inf, value, jnp.nan).min()),
        )

    shape = jax.eval_shape(lambda: jnp.asarray(schedule(jnp.int32(0)))).shape
    start = Survey(jnp.int32(0), jnp.full(shape, jnp.nan, float), jnp.array(jnp.inf, float))
    return lax.fori_loop(jnp.int32(0), steps, visit, varying(start))
