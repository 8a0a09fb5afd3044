"""The default tour network: graded units whose outputs are normalised, cooled slowly.

Outputs are exp(u/T), rescaled so that each city and each position sums to one. No penalty then
competes with the distances. Every constant here is a multiple of a scale read from the instance.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.backend.keys import Keys, starting_draws
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.dynamics import Carry, Dynamics
from hopjax.core.network import Network
from hopjax.tsp.wiring import DistanceTable, Grid

_HOTTEST = 0.3  # of the temperature at which the uniform state turns unstable
_COLDEST = 0.08  # of the mean spacing of cities
_COOLING = 0.9  # of the steps; the rest only harden the outputs
_RATE = 0.8  # the fraction of the way to its field that a potential goes in a step
_REACH = 0.3  # positions that feel each other, for each city that a position is spread over
_PINNING = 0.25
_DEPTH = 4  # e-folds of cooling after which the coarse shape of a tour is settled
_HARDENING = 16  # the last self-coupling, in temperatures for each city
_NOISE = 1.0  # in temperatures
_MOST_SHAKE = 0.5
_BALANCING_ROUNDS = 14
_OVER_RELAXATION = 0.7

Square = Float[Array, "cities positions"]


class NormalisedNetwork(Network):
    """A state holds the outputs, and a unit's field is minus what its place would cost."""

    table: DistanceTable
    detours: Float[Array, "cities cities"]  # what an edge costs beyond the shortest path
    spacing: Float[Array, "cities"]  # how much further a city's next few neighbours are
    hottest: Float[Array, ""]
    coldest: Float[Array, ""]

    def __init__(self, table: DistanceTable) -> None:
        n_cities = len(table.distances)
        itself = jnp.eye(n_cities, dtype=bool)
        distances = _shortest_paths(table.distances)
        self.detours = table.distances - distances
        distances -= jnp.where(
            itself, jnp.inf, distances
        ).min()  # every tour pays this much an edge
        either_way = jnp.where(itself, jnp.inf, jnp.minimum(distances, distances.T))
        ranked = jnp.sort(either_way, axis=1)[:, :-1]
        further = ranked - ranked[:, :1]
        untied = jnp.where(further > 0, further, further[:, -1:])
        # At a distance of zero from itself, a city would gain by blurring over two positions.
        distances = jnp.where(itself, ranked[:, :1], distances)
        centred = distances - distances.mean(0, keepdims=True)
        centred -= centred.mean(1, keepdims=True)
        critical = jnp.maximum(2 * jnp.linalg.norm(centred, 2) / n_cities, 1e-6)
        self.table = DistanceTable(distances, table.symmetric)
        self.spacing = untied[:, min(3, n_cities - 2) :].min(1)
        self.hottest = _HOTTEST * critical
        self.coldest = _COLDEST * jnp.clip(self.spacing.mean(), 1e-4 * critical, critical)

    @property
    def n_units(self) -> int:
        return self.table.distances.size

    def as_states(self, values: ArrayLike, name: str = "states") -> Float[Array, "*batch units"]:
        return jnp.asarray(values, self.hottest.dtype)

    def accepts(self, states: Float[Array, "*batch units"]) -> Bool[Array, "*batch"]:
        return jnp.isfinite(states).all(-1) & jnp.isfinite(self.hottest)

    def outputs(self, states: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return states

    def fields(self, states: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        grid = states.reshape(*states.shape[:-1], *self.table.distances.shape)
        return -self.table.costs(jnp.roll(grid, 1, -1), jnp.roll(grid, -1, -1)).reshape(
            states.shape
        )


def _shortest_paths(distances: Square) -> Square:
    def allow(city: Array, paths: Square) -> Square:
        return jnp.minimum(paths, paths[:, city, None] + paths[None, city])

    return lax.fori_loop(0, len(distances), allow, distances)


class _Hidden(NamedTuple):
    potentials: Grid
    duals: Float[Array, "*batch cities 1"]  # what holds each city's outputs to a sum of one


class Annealing(Dynamics):
    """Cooling over `steps` steps, with one key for each restart."""

    steps: int = eqx.field(static=True)
    boldness: Float[Array, "cues"]  # from 0 to 1; restarts that differ find different tours

    def __init__(self, steps: int, keys: Array) -> None:
        self.steps = steps
        self.boldness = jnp.abs(starting_draws(keys, 1)[:, 0])

    def init(self, network: Network, states: Float[Array, "cues units"]) -> Carry:
        assert isinstance(network, NormalisedNetwork)
        potentials = network.fields(states).reshape(-1, *network.table.distances.shape)
        return Carry(states, _Hidden(potentials, -potentials.mean(2, keepdims=True)))

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        assert isinstance(network, NormalisedNetwork)
        done = (index + 1).astype(carry.states.dtype) / self.steps
        grids = carry.states.reshape(carry.cache.potentials.shape)
        outputs, hidden = jax.vmap(_cool, (None, None, 0, 0, 0, 0))(
            network, done, grids, carry.cache, self.boldness.astype(done.dtype), key
        )
        return Carry(outputs.reshape(carry.states.shape), hidden)


def _cool(
    network: NormalisedNetwork,
    done: Array,
    outputs: Square,
    hidden: _Hidden,
    boldness: Array,
    key: Keys,
) -> tuple[Square, _Hidden]:
    cooled = jnp.minimum(done / _COOLING, 1)
    hardened = jnp.maximum((done - _COOLING) / (1 - _COOLING), 0)
    temperature = network.hottest * (network.coldest / network.hottest) ** cooled
    noise = _noise(key, outputs)
    settled = jnp.clip(jnp.log(network.hottest / temperature) / _DEPTH, cooled, 1) ** 2

    # While a position is spread over many cities, its two neighbours say almost nothing about the
    # order, and tours that wind round twice grow as fast as good ones. So it feels a wider stretch.
    spread = jnp.exp(-jnp.log(jnp.square(outputs).sum(0)).mean())
    earlier = _stretch(len(outputs), _REACH * jnp.maximum(spread - 1, 0) + 0.01)
    shake = _MOST_SHAKE * boldness * (1 - settled)
    shaken = outputs + shake * jnp.sqrt(spread * outputs * (1 - outputs)) * noise
    # Charging for distance within one position keeps a tour from sliding between two. The charge
    # is zero on any permutation. Without it tight clusters oscillate.
    pinning = _PINNING * settled
    if network.table.symmetric:
        before = after = matmul(shaken, (earlier + earlier.T) / 2) + pinning * outputs
    else:
        before, after = (matmul(shaken, way) + pinning * outputs for way in (earlier, earlier.T))
    own = 2 * pinning * network.table.distances.diagonal() + cooled**8 * network.spacing
    # Cities that tie, as m copies of one do, choose their places once this passes m temperatures.
    own += ((_HARDENING * len(outputs)) ** hardened - 1) * temperature
    # A blurred tour would pay for forbidden edges that no sharp tour takes. So what an edge costs
    # beyond the shortest path is let in late, and sooner in some restarts than in others.
    allowed = temperature * jnp.exp(1 + 5 * done**4 + 6 * (1 - boldness) ** 2)
    table = with_fields(
        network.table, distances=network.table.distances + jnp.minimum(network.detours, allowed)
    )
    fields = own[:, None] * outputs - table.costs(before, after)

    potentials = hidden.potentials + _RATE * (fields - hidden.potentials)
    potentials += (_NOISE * (1 - cooled**2) + 0.01) * temperature * noise
    outputs, raised = _normalise((potentials + hidden.duals) / temperature)
    return outputs, _Hidden(potentials, hidden.duals + temperature * raised)


def _stretch(n_positions: int, reach: Array) -> Float[Array, "positions positions"]:
    """Column i weighs the positions before i, falling off over `reach` of them."""
    positions = jnp.arange(n_positions, dtype=reach.dtype)
    gaps = positions[None] - positions[:, None] - 1
    gaps = jnp.where(gaps < 0, gaps + n_positions, gaps)
    return jnp.exp(-jnp.minimum(gaps / reach, 30)) / jnp.exp(-positions / reach).sum()


def _noise(key: Any, like: Square) -> Square:
    """Uniform noise of variance one, from 2n draws: n² would take a third of the step."""
    rows, columns = jax.random.bits(key, (2, len(like)), jnp.uint32)
    words = lax.bitcast_convert_type((rows[:, None] | 1) * columns[None], jnp.int32)
    return words.astype(like.dtype) * (3**0.5 / 2**31)


def _normalise(logits: Square) -> tuple[Square, Float[Array, "cities 1"]]:
    """exp(logits) with unit sums, by over-relaxed Sinkhorn rounds; and each row's log factor."""
    weights = jnp.exp(jnp.maximum(logits - logits.max(0, keepdims=True), -40))

    def corrected(factors: Array, sums: Array) -> Array:
        return jnp.clip(1 / (factors * sums), 0.5, 2) ** _OVER_RELAXATION / sums

    def balance(_: Array, factors: tuple[Array, Array]) -> tuple[Array, Array]:
        rows = corrected(factors[0], matmul(weights, factors[1]))
        return rows, corrected(factors[1], matmul(rows, weights))

    start = jnp.ones_like(weights[0]), 1 / weights.sum(0)
    rows, _ = lax.fori_loop(0, _BALANCING_ROUNDS, balance, start)
    outputs = rows[:, None] * weights / matmul(rows, weights)[None]
    return jnp.minimum(outputs, 1), jnp.log(rows)[:, None]
