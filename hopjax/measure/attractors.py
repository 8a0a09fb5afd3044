"""Every attractor of a small network, found by following every state."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Int, Int8

from hopjax.core.backend.pytrees import with_fields
from hopjax.core.driver import run
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import require
from hopjax.core.network import Network, require_network
from hopjax.core.result import Status
from hopjax.core.running.call import default_dynamics
from hopjax.core.updates import Asynchronous

MOST_UNITS = 24
_BATCH = 2**16


class Census(NamedTuple):
    """One row for each fixed point or cycle, largest basin first."""

    state: Int[np.ndarray, "attractors units"]  # one state on it
    period: Int[np.ndarray, "attractors"]
    basin: Int[np.ndarray, "attractors"]  # how many states end there, its own included


def census(network: Network, dynamics: Dynamics | None = None) -> Census:
    """All fixed points and cycles of a network of up to 24 ±1 units, with their basins.

    The dynamics must be deterministic. By default it is the network's own, in sequential order.
    """
    require_network(network)
    n_units = network.n_units
    require(
        n_units <= MOST_UNITS,
        f"A census follows all 2**{n_units} states, and stops at {MOST_UNITS} units. "
        "Sample a larger network with hj.recall from random states.",
    )
    jump = _successors(network, _fixed(default_dynamics(network)) if dynamics is None else dynamics)
    # After k rounds `jump` looks 2**k steps ahead, and `least` is the least state on the way.
    least = np.arange(len(jump), dtype=np.int32)
    for _ in range(n_units):
        least, jump = np.minimum(least, least[jump]), jump[jump]
    on_cycle = np.zeros(len(jump), bool)
    on_cycle[jump] = True
    names, periods = np.unique(least[on_cycle], return_counts=True)
    basins = np.bincount(least[jump])[names]
    order = np.argsort(-basins, kind="stable")
    return Census(_states(names[order], n_units).astype(np.int32), periods[order], basins[order])


def _fixed(dynamics: Dynamics) -> Dynamics:
    if isinstance(dynamics, Asynchronous) and dynamics.shuffles:
        return with_fields(dynamics, shuffles=False, with_replacement=False)
    return dynamics


def _states(numbers: Int[np.ndarray, "states"], n_units: int) -> Int8[np.ndarray, "states units"]:
    octets = numbers.astype("<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(octets, axis=1, count=n_units, bitorder="little").view(np.int8) * 2 - 1


def _successors(network: Network, dynamics: Dynamics) -> Int[np.ndarray, "states"]:
    """The number of the state that follows each."""
    outlook = dynamics.outlook(jnp.int32(1), has_key=True)
    require(
        bool(outlook.repeats and outlook.steady_from == 0)
        and not callable(getattr(dynamics, "temperature", None))
        and not getattr(dynamics, "batch_shape", ()),
        "A census needs deterministic dynamics: zero temperature, and a fixed order if any.",
    )
    n_units, parts = network.n_units, []
    for numbers in np.arange(2**n_units).reshape(-1, min(_BATCH, 2**n_units)):
        result = run(network, _states(numbers, n_units), dynamics, steps=1)
        require(
            result.status != Status.INVALID.value,
            "Some fields are NaN or infinite. Check the network's weights.",
        )
        require(result.memory is None, "A census needs a dynamics with no memory.")
        parts.append((np.asarray(result.state) > 0) @ (1 << np.arange(n_units, dtype=np.int32)))
    return np.concatenate(parts)
