"""Asynchronous updates of a small network, written out unit by unit."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hopjax.core.backend.orders import sweep_order
from hopjax.core.driver import run
from hopjax.core.dynamics import Dynamics
from hopjax.core.engine.choice import stands_in
from hopjax.core.inputs.checks import as_count, as_keys, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.schedules import with_traced_schedules
from hopjax.core.inputs.spins import spin_dtype, widened
from hopjax.core.network import Network, require_network
from hopjax.core.running.call import default_dynamics
from hopjax.core.updates import Asynchronous


class UnitTrace(eqx.Module):
    """One row for each visit to a unit.

    Attributes:
        unit: the unit visited.
        field: the field that it felt.
        flipped: whether it changed.
        state: the whole state after the visit.
    """

    unit: Int[Array, "visits"]
    field: Float[Array, "visits"]
    flipped: Bool[Array, "visits"]
    state: Int[Array, "visits units"]


def trace_units(
    network: Network,
    cue: ArrayLike,
    dynamics: Dynamics | None = None,
    *,
    steps: int = 1,
    key: Array | None = None,
) -> UnitTrace:
    """Every single-unit update that `run` makes on one cue in `steps` sweeps, with the same key.

    It holds a state for each visit, so it is for small networks. `dynamics` is a
    `hj.Asynchronous`.
    """
    require_network(network)
    dynamics = default_dynamics(network) if dynamics is None else dynamics
    if not isinstance(dynamics, Asynchronous) or not stands_in(dynamics, "_update", "step"):
        raise TypeError("trace_units follows the step of hj.Asynchronous. Use hj.run for others.")
    require(
        not dynamics.with_replacement,
        "trace_units follows sweeps that visit each unit once. Choose another order.",
    )
    start, n_units = network.as_states(cue, "cue"), network.n_units
    key = None if key is None else as_keys(key)
    alone = start.ndim == 1 and (key is None or key.ndim == 0) and not dynamics.batch_shape
    require(alone, "trace_units follows one cue, key and temperature. Use jax.vmap for several.")
    require_memory(
        16 * as_count("steps", steps, minimum=1) * n_units**2,
        f"A state for each of {steps * n_units:,} visits",
        "Follow whole sweeps with hj.run(..., observe=...) instead.",
    )
    ends = run(network, start, dynamics, steps=steps, key=key, observe=lambda state: state).trace
    states = jnp.concatenate([start[None], ends]).astype(spin_dtype(cue))
    return _visits(network, with_traced_schedules(dynamics), key, states)


@eqx.filter_jit
def _visits(
    network: Network, dynamics: Asynchronous, key: Array | None, states: Int[Array, "ends units"]
) -> UnitTrace:
    """A sweep visits each unit once, so its two ends and its order fix every state between."""
    turns = jnp.arange(network.n_units, dtype=jnp.int32)

    def sweep(step: Array, before: Array, after: Array) -> UnitTrace:
        order = turns if dynamics.permutation is None else dynamics.permutation
        if dynamics.shuffles:
            order = sweep_order(key, step, network.n_units)
        turn_of = jnp.argsort(order).astype(jnp.int32)[None]
        seen = jnp.where(turn_of < turns[:, None], after[None], before[None])
        left = jnp.where(turn_of <= turns[:, None], after[None], before[None])
        fields = network.fields(widened(seen))[turns, order]
        return UnitTrace(order, fields, (after != before)[order], left)

    sweeps = jax.vmap(sweep)(jnp.arange(len(states) - 1, dtype=jnp.int32), states[:-1], states[1:])
    return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), sweeps)
