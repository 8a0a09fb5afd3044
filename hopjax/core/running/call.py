"""The checked arguments of one call of `recall` or `run`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Int, Num

from hopjax.core.backend.keys import Keys, has_one_each, places_among_sharers
from hopjax.core.backend.mesh import layout_of, placed
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.driven import split_input
from hopjax.core.dynamics import Dynamics
from hopjax.core.engine.choice import is_built_in
from hopjax.core.inputs.checks import as_count, as_keys, is_concrete, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import NOT_A_SPIN, spin_dtype, widened
from hopjax.core.network import Network, require_network
from hopjax.core.result import Result
from hopjax.core.running.external import Input, Source
from hopjax.core.running.observer import Observer, Timing
from hopjax.core.updates import Asynchronous
from hopjax.core.updates.spins import SpinDynamics

_BYTES_PER_UNIT = 8  # the least that a state, its copies and its fields take
_SCHEDULE_ADVICE = " For a schedule, pass lambda step: jnp.asarray(values)[step]."
_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Settings:
    """What all cues of a call share."""

    network: Network
    dynamics: Dynamics
    input: Input | None
    observer: Observer | None
    steps: Int[Array, ""]
    settles: bool = field(metadata=_STATIC)  # whether to look for fixed points and cycles
    shape: tuple[int, ...] = field(metadata=_STATIC)  # of the caller's states
    dtype: Any = field(metadata=_STATIC)
    layout: jax.P = field(metadata=_STATIC)  # of their batch axes, on a mesh with explicit axes

    def unobserved(self) -> "Settings":
        """The same with no observer."""
        return replace(self, observer=None)


class Earlier(NamedTuple):
    """What a call takes over from the result that it continues."""

    status: Int[Array, "*batch"]
    steps: Int[Array, "*batch"]
    memory: Any


class Call(NamedTuple):
    """The settings, and where each cue starts."""

    settings: Settings
    states: Num[Array, "*batch units"]
    key: Keys  # one, or one a cue in a row
    earlier: Earlier | None


def default_dynamics(network: Network) -> Dynamics:
    """The network's own dynamics, or else asynchronous updates."""
    # Methods are called through their class here: Equinox takes 0.1 ms to bind each.
    own = type(network).default_dynamics(network)
    return Asynchronous() if own is None else own


def checked_call(
    network: Network,
    start: ArrayLike | Result,
    dynamics: Dynamics | None,
    *,
    steps: int,
    key: Array | None,
    input: Source | None = None,
    observe: Callable[..., Any] | None = None,
    timing: Timing | None = None,
    settles: bool = False,
) -> Call:
    """Refuse whatever is wrong with a call before any work."""
    require_network(network)
    network, carried = split_input(network)
    require(carried is None or input is None, "The network has an input already. Add the two.")
    source = input if carried is None else carried
    external = None if source is None else Input(_in_rows(network, source), network.n_units)
    dynamics = default_dynamics(network) if dynamics is None else dynamics
    if not isinstance(dynamics, Dynamics):
        raise TypeError(
            f"dynamics must be an object such as hj.Asynchronous(), not {type(dynamics).__name__}. "
            "A key goes by name: key=key."
        )
    earlier, last_step = None, steps
    if isinstance(start, Result):
        earlier, start = Earlier(start.status, start.steps, start.memory), start.state
        if is_concrete(earlier.steps):
            last_step = as_count("The steps in all", steps + int(np.max(earlier.steps)))
    states, dtype = _as_states(network, dynamics, start, "cues" if settles else "states")
    key = None if key is None else as_keys(key)
    states = _broadcast(network, states, key, external, dynamics)
    if has_one_each(key):
        key, dynamics = _for_each_cue(key, dynamics, states.shape[:-1])
    dynamics = type(dynamics).prepare(dynamics, states.shape, last_step, has_key=key is not None)
    if isinstance(dynamics, SpinDynamics) and is_concrete((network, dynamics)):
        type(dynamics).suits(dynamics, network)
    observer = None
    if observe is not None and timing is not None:
        observer = Observer(observe, timing, network, dynamics, states, dtype)
    count: Any = np.array(steps, np.int32)
    form = (
        states.shape,
        dtype,
        _batch_layout(states if network.is_structured else start, states.ndim),
    )
    settings = Settings(network, dynamics, external, observer, count, settles, *form)
    return Call(settings, states, key, earlier)


def _for_each_cue(
    keys: Array, dynamics: Dynamics, batch: tuple[int, ...]
) -> tuple[Array, Dynamics]:
    """Keys in a row. Cues that share one still get independent noise."""
    each = jnp.broadcast_to(placed(keys), batch).reshape(-1)
    if each.size == keys.size:
        return each, dynamics
    places = places_among_sharers(keys.shape, batch)
    if isinstance(dynamics, SpinDynamics):  # whose cues keep their key's order
        return each, with_fields(dynamics, streams=places)
    return jax.vmap(jax.random.fold_in)(each, places), dynamics


def _in_rows(network: Network, source: Any) -> Source:
    """An input that is shaped like a structured state, as rows of units."""
    if not network.is_structured or jnp.isscalar(source):
        return source
    if callable(source):
        return lambda step: _in_rows(network, source(step))  # type: ignore[return-value]
    return network.as_states(source, "input")


def _batch_layout(given: Any, n_axes: int) -> jax.P:
    """Axes that broadcasting adds in front of the given states are not sharded."""
    layout = tuple(layout_of(given))
    return jax.P(*[None] * (n_axes - len(layout)), *layout[:-1]) if any(layout) else jax.P()


def _as_states(network: Network, dynamics: Dynamics, values: Any, name: str) -> tuple[Array, Any]:
    """The states as the dynamics takes them, and the dtype in which the caller gets them back."""
    if network.has_spins and not is_concrete(values):
        values = lax.stop_gradient(values)  # a small change of a cue changes no spin
    states = type(network).as_states(network, values, name)
    dtype = np.dtype(spin_dtype(values) if states.dtype == np.int8 else states.dtype)
    if dynamics.moves_spins and not network.has_spins:
        states = _as_own_spins(network, type(dynamics).__name__, states)
    return (states if is_built_in(type(dynamics)) else widened(states)), dtype


def _as_own_spins(network: Network, mover: str, states: Array) -> Array:
    """For a network that reads its own states, which must then be ±1."""
    advice = (
        f"{mover} flips ±1 units, but the states of {type(network).__name__} are of another kind. "
        "Pass a dynamics for those, or give the network a default_dynamics method."
    )
    require(states.dtype.kind == "i", advice)
    with jax.ensure_compile_time_eval():
        down = jnp.full(network.n_units, -1, states.dtype)
        require((network.as_states(down) == -1).all() & network.accepts(down), advice)
    is_spin = jnp.abs(states) == 1
    require(is_spin, advice)
    return jnp.where(is_spin, states, NOT_A_SPIN).astype(jnp.int8)


def _broadcast(
    network: Network, states: Array, key: Keys, external: Input | None, dynamics: Dynamics
) -> Array:
    """Keys, inputs and temperatures broadcast against the batch, and may add axes to it."""
    batch = states.shape[:-1]
    others = {
        "temperature": dynamics.batch_shape if isinstance(dynamics, SpinDynamics) else (),
        "key": key.shape if has_one_each(key) else (),
        "input": () if external is None else external.shape[:-1],
    }
    for name, other in others.items():
        try:
            batch = np.broadcast_shapes(batch, other) if other else batch
        except ValueError:
            raise ValueError(
                f"The {name}s have shape {other} but the batch of cues has shape {batch}. "
                f"Give one {name}, or one for each cue."
                + _SCHEDULE_ADVICE
                * (name == "temperature")
            ) from None
    require(0 not in batch, f"There are no cues (batch shape {batch}). Give at least one.")
    shape = (*batch, network.n_units)
    require_memory(
        _BYTES_PER_UNIT * math.prod(shape), f"States of shape {shape}", "Use smaller batches."
    )
    if shape != states.shape:
        states = jnp.broadcast_to(states, shape)
        network.as_states(states)  # a batch of networks may not allow the new axes
    return states
