"""Ordinary ways to find a tour, to set beside the networks."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hopjax.core.backend.accelerators import while_with_few_tests
from hopjax.core.backend.sharding import varying
from hopjax.core.inputs.checks import as_numbers, is_concrete, require
from hopjax.tsp.instances import Instance, Tour, as_instance, as_tours, require_size
from hopjax.tsp.wiring import as_distance_table

MOST_EXACT = 22
_LONGEST_SEGMENT = 3


def nearest_neighbour(
    instance: Instance | ArrayLike, start: ArrayLike = 0
) -> Int[np.ndarray, "*starts cities"]:
    """The tour that always goes on to the nearest city not yet seen, from one start or several."""
    distances, starts = as_instance(instance).distances, as_numbers("start", start)
    known = starts.dtype.kind in "iu" and (starts >= 0) & (starts < len(distances))
    require(known, f"start must be a city from 0 to {len(distances) - 1}.")
    tours, seen = [starts.ravel()], np.zeros((starts.size, len(distances)), bool)
    for _ in range(len(distances) - 1):
        seen[np.arange(starts.size), tours[-1]] = True
        tours.append(np.where(seen, np.inf, distances[tours[-1]]).argmin(1))
    return np.stack(tours, axis=1).reshape(*starts.shape, -1)


def exact(instance: Instance | ArrayLike) -> Tour:
    """A shortest tour of up to 22 cities, by Held and Karp's recursion over subsets."""
    distances = as_instance(instance).distances
    require_size(len(distances), MOST_EXACT, "The exact solver")
    last = len(distances) - 1
    subsets, bits = np.arange(2**last), 1 << np.arange(last)
    # shortest[subset, city]: from the last city through the subset, ending at that city.
    shortest = np.full((len(subsets), last), np.inf)
    shortest[bits, np.arange(last)] = distances[last, :last]
    sizes = np.bitwise_count(subsets)
    for size in range(1, last):
        layer = subsets[sizes == size]
        paths = np.ascontiguousarray(shortest[layer].T)
        for city, bit in enumerate(bits):
            lacking = layer & bit == 0
            lengths = (paths + distances[:last, city, None]).min(0)
            shortest[layer[lacking] | bit, city] = lengths[lacking]
    tour, subset = [last], subsets[-1]
    while subset:
        tour.append(int((shortest[subset] + distances[:last, tour[-1]]).argmin()))
        subset ^= bits[tour[-1]]
    return np.roll(tour[::-1], -tour[::-1].index(0))


def local_search(instance: Instance | ArrayLike, tours: ArrayLike) -> Int[Array, "*batch cities"]:
    """Shorten each tour until no 2-opt or Or-opt move helps. It works under `jit` and `vmap`.

    2-opt reverses a stretch of the tour. Or-opt moves up to three cities elsewhere, either way
    round. Asymmetric distances are charged in the direction travelled. Traced input that would
    have raised gives a tour of −1.

    Args:
        tours: orders of the cities, counted from 0. Leading axes are a batch.
    """
    distances = as_distance_table(instance).distances
    n_cities = len(distances)
    starts = as_tours(tours, n_cities) if is_concrete(tours) else jnp.asarray(tours)
    require(starts.shape[-1:] == (n_cities,), f"Each tour must list the {n_cities} cities.")
    rows = starts.astype(np.int32).reshape(-1, n_cities)
    return _search(distances, rows).reshape(starts.shape)


@jax.jit
def _search(distances: Float[Array, "cities cities"], tours: Array) -> Int[Array, "tours cities"]:
    n_cities, inward = len(distances), distances.T

    def search(tour: Array) -> Array:
        # Moves are tried at the front of the tour, which turns by one whenever there is none.
        def turn(loop: tuple[Array, Array]) -> tuple[Array, Array]:
            tour, improved = _best_move(distances, inward, loop[0])
            idle_turns = jnp.where(improved, 0, loop[1] + 1)
            return jnp.where(improved, tour, jnp.roll(tour, -1)), idle_turns

        start = varying((tour, jnp.int32(0)))
        tour, _ = while_with_few_tests(lambda loop: loop[1] < n_cities, turn, start)
        return jnp.roll(tour, -tour.argmin())

    sound = (jnp.sort(tours) == jnp.arange(n_cities, dtype=tours.dtype)[None]).all(1, keepdims=True)
    return jnp.where(sound & jnp.isfinite(distances).all(), jax.vmap(search)(tours), -1)


def _best_move(
    outward: Array, inward: Array, tour: Int[Array, "cities"]
) -> tuple[Int[Array, "cities"], Bool[Array, ""]]:
    """The best move that cuts the edges after places 0 and j, and whether it gains anything."""
    n_cities, places = len(tour), jnp.arange(len(tour), dtype=jnp.int32)
    following, longest = jnp.roll(tour, -1), min(_LONGEST_SEGMENT, n_cities - 2)
    forwards, backwards = outward[tour, following], inward[tour, following]
    margin = 8 * jnp.finfo(forwards.dtype).eps  # so that rounding never passes for a gain
    # What it costs to walk from place 1 to place j the other way.
    skew = jnp.where(places > 0, backwards - forwards, 0)
    reversal = jnp.cumulative_sum((skew + margin * jnp.abs(skew))[:-1], include_initial=True)

    def gain(removed: Array, added: Array, first: int) -> Array:
        return jnp.where(places >= first, (1 - margin) * removed - added, 0)

    onward = [outward[tour[place]][following] for place in range(longest + 1)]
    towards = [inward[tour[place]][tour] for place in range(longest + 1)]
    gains = [gain(forwards[0] + forwards, outward[tour[0]][tour] + onward[1] + reversal, 2)]
    for size in range(1, longest + 1):
        removed, bridge = forwards[0] + forwards[size] + forwards, outward[tour[0], tour[size + 1]]
        gains.append(gain(removed, bridge + towards[1] + onward[size], size + 1))
        gains.append(gain(removed, bridge + towards[size] + onward[1] + reversal[size], size + 1))
    table = jnp.stack(gains)
    move, end = jnp.divmod(table.argmax().astype(jnp.int32), n_cities)
    # The first `count` cities go to the end of the stretch; a 2-opt move is all of them, reversed.
    count = jnp.where(move == 0, end, (move + 1) // 2)
    moved = jnp.where(move % 2 == 0, end + 1 - places, places - (end - count))
    sources = jnp.where(places <= end - count, places + count, moved)
    improved = table[move, end] > 0
    return tour[jnp.where(improved & (places > 0) & (places <= end), sources, places)], improved
