"""From an instance to a tour, with an account of what the network itself did."""

import math
from dataclasses import dataclass, field

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Num

from hopjax.core.inputs.checks import as_count, as_keys, as_one_key
from hopjax.core.inputs.memory import require_memory
from hopjax.core.running.deadline import Deadline
from hopjax.tsp.baselines import local_search, nearest_neighbour
from hopjax.tsp.instances import Instance, Tour, as_instance, tour_length
from hopjax.tsp.methods import count_steps, is_permutation
from hopjax.tsp.runs import each_restart
from hopjax.tsp.wiring import as_distance_table

Outputs = Float[np.ndarray, "cities positions"]


@dataclass(frozen=True, eq=False)
class Solution:
    """The best tour found, and where it came from.

    Attributes:
        tour: the cities in order, from city 0.
        length: its length, after any repair and polish.
        valid: whether the network itself reached a permutation. If not, `tour` was repaired.
        network_length: the shortest tour that the network reached alone, or None.
        outputs: the network's final outputs in the restart that gave `tour`.
        restart_valid: whether each restart reached a permutation.
        restart_lengths: each restart's length before polish; after repair where it is not valid.
    """

    tour: Tour = field(repr=False)
    length: float
    valid: bool
    network_length: float | None
    outputs: Outputs = field(repr=False)
    restart_valid: Bool[np.ndarray, "restarts"] = field(repr=False)
    restart_lengths: Num[np.ndarray, "restarts"] = field(repr=False)


def solve(
    instance_or_distances: Instance | ArrayLike,
    *,
    key: Array,
    restarts: int = 32,
    polish: bool = False,
    method: str = "annealed",
    steps: int | None = None,
    progress: bool = False,
    time_limit: float | None = None,
) -> Solution:
    """The best tour of several restarts. Repaired ones count only if no restart is valid.

    Ctrl-C gives the best tour so far.

    Args:
        instance_or_distances: an instance, a square matrix of distances, or (x, y) rows.
        key: restart i is `relax` with the i-th key of `jax.random.split(key, restarts)`.
        restarts: how many times to run the network.
        polish: whether to shorten each tour by `local_search` before the best is chosen.
        method, steps: as in `relax`.
        progress: whether to show a bar that counts the restarts.
        time_limit: seconds, without compiling and polish. It allows fewer restarts, and if even one
            would not fit, fewer steps.
    """
    from tqdm.auto import tqdm  # slow to import, and only needed here

    instance, restarts = as_instance(instance_or_distances), as_count("restarts", restarts, 1)
    steps = count_steps(method, instance.n_cities, steps)
    n_bytes = 8 * restarts * instance.distances.size
    require_memory(n_bytes, f"{restarts:,} restarts", "Use fewer.", on_host=True)
    keys = as_keys(jax.random.split(as_one_key(key), restarts))
    bar = tqdm(total=restarts, unit="restart", disable=not progress)
    with bar, Deadline(time_limit) as deadline:
        with deadline.paused():
            distances = _conditioned(instance)
        outputs = each_restart(
            as_distance_table(distances), method, keys, steps, deadline, bar.update
        )
    outputs = outputs.reshape(-1, *distances.shape)
    valid, tours = np.asarray(is_permutation(outputs)), np.stack([decode(v) for v in outputs])
    lengths = tour_length(instance, tours)
    (kept,) = np.nonzero(valid | ~valid.any())
    finalists = (
        np.asarray(local_search(distances, tours[kept]), np.int64) if polish else tours[kept]
    )
    best = tour_length(instance, finalists).argmin()
    return Solution(
        tour=finalists[best],
        length=tour_length(instance, finalists[best]),
        valid=bool(valid.any()),
        network_length=lengths[valid].min().item() if valid.any() else None,
        outputs=outputs[kept[best]].copy(),
        restart_valid=valid,
        restart_lengths=lengths,
    )


def decode(outputs: ArrayLike) -> Tour:
    """The tour, from city 0, whose units have most output. It repairs what is no permutation."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only needed here

    by_position = np.nan_to_num(np.asarray(outputs, float)).T
    # Counting the units that are on first keeps any permutation as it is.
    _, tour = linear_sum_assignment(by_position + len(by_position) * (by_position > 0.5), True)
    return np.roll(tour, -tour.argmin())


def _conditioned(instance: Instance) -> Float[np.ndarray, "cities cities"]:
    """Distances that float32 can hold. No shortest tour has an edge longer than some whole tour,
    so the huge number that stands for a forbidden edge is cut down to that."""
    starts = np.arange(0, instance.n_cities, math.ceil(instance.n_cities / 32))
    bound = tour_length(instance, nearest_neighbour(instance, starts)).min()
    distances = np.minimum(instance.distances, bound or np.inf)
    return distances / (distances.max() or 1)
