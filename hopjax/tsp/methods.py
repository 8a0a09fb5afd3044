"""Each method as a network, a dynamics and a start; and the jittable core that runs them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from hopjax.continuous import Euler, GradedNetwork
from hopjax.core.backend.keys import starting_draws
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.driver import run
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_choice, as_count, as_keys, require
from hopjax.core.result import Result, Status
from hopjax.tsp.annealing import Annealing, NormalisedNetwork
from hopjax.tsp.instances import require_size
from hopjax.tsp.published import (
    Chaotic,
    Distances,
    chen_aihara,
    hopfield_tank,
    longest_distance,
    talavan_yanez,
)
from hopjax.tsp.wiring import DistanceTable, Grid, as_distance_table

# The longest distance among the ten cities, for which the published constants were chosen.
_PUBLISHED_SCALE = 0.840727215


class Setup(NamedTuple):
    """The arguments of `run` for some restarts."""

    network: Any
    starts: Float[Array, "restarts units"]
    dynamics: Dynamics


class Method(NamedTuple):
    set_up: Callable[[DistanceTable, Array, int], Setup]
    steps: Callable[[int], int]  # for so many cities
    most_cities: int


class Relaxation(NamedTuple):
    """Where each restart ended, and what `observe` gave after each step."""

    outputs: Float[Array, "*restarts cities positions"]
    trace: Any = None

    @property
    def valid(self) -> Bool[Array, "*restarts"]:
        """Whether each restart reached a tour."""
        return is_permutation(self.outputs)


def is_permutation(outputs: Float[Array | np.ndarray, "*batch cities positions"]) -> Any:
    """Whether outputs, rounded at ½, have one unit on for each city and for each position."""
    on = outputs > 0.5
    return ((on.sum(-1) == 1) & (on.sum(-2) == 1)).all(-1)


def _undecided(network: GradedNetwork, keys: Array, total: float) -> Float[Array, "restarts units"]:
    """Equal outputs that sum to `total` for a city, stirred by a tenth of the sigmoid's width."""
    level = network.potentials(jnp.full(network.n_units, total / network.n_units**0.5))
    return level[None] + 0.1 / network.gain * starting_draws(keys, network.n_units)


def _annealed(table: DistanceTable, keys: Array, steps: int) -> Setup:
    uniform = jnp.full((len(keys), table.distances.size), 1 / len(table.distances))
    return Setup(NormalisedNetwork(table), uniform, Annealing(steps, keys))


def _hopfield_tank(table: DistanceTable, keys: Array, steps: int) -> Setup:
    network = hopfield_tank(table)
    return Setup(network, _undecided(network, keys, 1), Euler(5e-5 / len(table.distances)))


def _talavan_yanez(table: DistanceTable, keys: Array, steps: int) -> Setup:
    network = talavan_yanez(table)
    return Setup(network, _undecided(network, keys, 0.5), Euler(0.1 / network.gain))


def _chaotic(table: DistanceTable, keys: Array, steps: int) -> Setup:
    network = chen_aihara(table)
    return Setup(network, starting_draws(keys, network.n_units), Chaotic(decay=min(1, 3 / steps)))


METHODS = {
    "annealed": Method(_annealed, lambda n_cities: 500 + n_cities, 2000),
    "hopfield-tank": Method(_hopfield_tank, lambda n_cities: 400 * n_cities, 200),
    "talavan-yanez": Method(_talavan_yanez, lambda n_cities: 2000 + 200 * n_cities, 200),
    "chaotic": Method(_chaotic, lambda n_cities: 3000, 200),
}


def count_steps(method: str, n_cities: int, steps: int | None) -> int:
    """The steps to take, once the method and the size have been checked."""
    chosen = METHODS[as_choice("method", method, METHODS)]
    require_size(n_cities, chosen.most_cities, f"The {method} method")
    return chosen.steps(n_cities) if steps is None else as_count("steps", steps, minimum=1)


def relax(
    instance: Distances,
    *,
    key: Array,
    method: str = "annealed",
    steps: int | None = None,
    observe: Callable[[Grid], Any] | None = None,
) -> Relaxation:
    """Run a network once for each key. It works under `jit` and `vmap`, with traced distances.

    Args:
        instance: an instance or a matrix. Distances are rescaled, so their unit does not matter.
        key: one key, or an array of keys for as many restarts.
        method: "annealed", "hopfield-tank", "talavan-yanez" or "chaotic".
        steps: by default, the method's own number for this size.
        observe: a function of the outputs, recorded after each step in `.trace`.
    """
    table, keys = as_distance_table(instance), as_keys(key)
    require(keys.size > 0, "There are no keys. Give at least one.")
    steps = count_steps(method, len(table.distances), steps)
    network, starts, dynamics = set_up(keys.ravel(), table, method, steps)

    def outputs(states: Array) -> Grid:
        return network.outputs(states).reshape(*keys.shape, *table.distances.shape)

    watch = None if observe is None else lambda states: observe(outputs(states))
    result = run(network, starts, dynamics, steps=steps, key=keys.ravel(), observe=watch)
    ends = _final_outputs(network, result).reshape(*keys.shape, *table.distances.shape)
    return Relaxation(ends, result.trace)


@filter_jit
def _final_outputs(network: Any, result: Result) -> Float[Array, "restarts units"]:
    """The outputs at which each restart ended, or NaN where it failed."""
    failed = result.status == Status.INVALID.value
    return jnp.where(failed[:, None], jnp.nan, network.outputs(result.state))


@filter_jit
def set_up(keys: Array, table: DistanceTable, method: str, steps: int) -> Setup:
    """A method's network and dynamics, and a start for each key."""
    scaled = (table.distances / longest_distance(table) * _PUBLISHED_SCALE).astype(float)
    return METHODS[method].set_up(DistanceTable(scaled, table.symmetric), keys, steps)
