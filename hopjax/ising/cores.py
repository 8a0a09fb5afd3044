"""The jittable cores: one run of stochastic or of graded units, for each key."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.continuous import Euler, GradedNetwork
from hopjax.core.backend.keys import starting_draws
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.backend.spectrum import furthest_eigenvalue, spectral_radius
from hopjax.core.driver import recall, run
from hopjax.core.inputs.checks import as_count, as_keys, as_positive
from hopjax.core.inputs.spins import NOT_A_SPIN, spins_from, widened
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.result import Result, Status
from hopjax.core.updates import Asynchronous

SWEEPS, GRADED_STEPS = 16_000, 2000
START = 0.3  # the size of the first potentials, in largest eigenvalues

_QUENCH = 0.1  # the fraction of the steps spent below `cold`
_LAST_GAIN = 30  # in first gains


def anneal(
    network: PairwiseNetwork,
    hot: ArrayLike,
    cold: ArrayLike,
    coldest: ArrayLike | None = None,
    *,
    key: Array,
    steps: int = SWEEPS,
) -> Int[Array, "*keys units"]:
    """Cool stochastic units from a random state for each key. It works under `jit` and `vmap`.

    The temperature falls in a line from `hot` to `cold`. In the last tenth of the sweeps it falls
    by equal factors to `coldest`, and then to zero. No single flip improves the end. A run that met
    bad traced values is −128 throughout, so that its energy is NaN.

    Args:
        network: a pairwise network, such as `Ising.network()`.
        steps: Monte Carlo sweeps.
    """
    high, low = as_positive("hot", hot), as_positive("cold", cold)
    lowest = low if coldest is None else as_positive("coldest", coldest)
    keys, steps = as_keys(key), as_count("steps", steps, minimum=1)

    def temperature(step: Array) -> Array:
        done = (step + 1).astype(high.dtype) / steps
        past = (done - 1 + _QUENCH) / _QUENCH
        late = jnp.where(past < 0.8, low * (lowest / low) ** (past / 0.8), 0)
        return jnp.where(past < 0, high + (low - high) * done / (1 - _QUENCH), late)

    cooling = Asynchronous("sequential", temperature, tie="keep")
    starts = starting_draws(keys, network.n_units) > 0
    return _quenched(network, run(network, starts, cooling, steps=steps, key=keys))


def relax(
    network: PairwiseNetwork, *, key: Array, steps: int = GRADED_STEPS
) -> Int[Array, "*keys units"]:
    """The signs of graded units, for each key, as their gain rises from where they start to decide
    to 30 times that. Single flips then finish, as in `anneal`. It works under `jit` and `vmap`."""
    steps, eigenvalues = as_count("steps", steps, minimum=1), extreme_eigenvalues(network)
    starts = START * eigenvalues[1] * starting_draws(as_keys(key), network.n_units)
    dynamics = rising_gain(eigenvalues, lambda step: step.astype(float) / steps)
    return _quenched(network, run(GradedNetwork(network), starts, dynamics, steps=steps))


def rising_gain(eigenvalues: Float[Array, "2"], progress: Any) -> Euler:
    """`progress` gives the fraction of a run that is done at a step."""
    lowest, highest = eigenvalues
    # The mode that the weights oppose most sets how long a step may be.
    return Euler(
        1 / (2 + 2 * jnp.abs(lowest) / highest),
        gain=lambda step: _LAST_GAIN ** jnp.square(progress(step)) / highest,
    )


@filter_jit
def extreme_eigenvalues(network: PairwiseNetwork) -> Float[Array, "2"]:
    """The lowest and the highest. With no weights at all they are 0 and 1."""

    def linear(vector: Array) -> Array:
        return network.graded_fields(vector).astype(vector.dtype)

    radius = spectral_radius(linear, network.n_units)
    furthest = partial(furthest_eigenvalue, linear, network.n_units)
    lowest, highest = jax.vmap(furthest)(jnp.stack([radius, -radius]))
    scale = network.scale.astype(radius.dtype)
    highest = jnp.where(radius > 0, scale * jnp.maximum(highest, radius / 1000), 1)
    return jnp.stack([scale * lowest, highest])


def _quenched(network: PairwiseNetwork, result: Result) -> Int[Array, "*keys units"]:
    signs = widened(spins_from(result.state > 0))
    ends = recall(network, signs, Asynchronous("sequential", tie="keep"))
    failed = (result.status == Status.INVALID.value) | (ends.status == Status.INVALID.value)
    return jnp.where(failed[..., None], int(NOT_A_SPIN), ends.state)
