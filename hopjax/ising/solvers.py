"""Low states of a quadratic cost, by annealing stochastic units or graded ones."""

from dataclasses import dataclass, field

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int8

from hopjax.continuous import Euler, GradedNetwork
from hopjax.core.arithmetic import dots
from hopjax.core.checks import as_choice, as_count, as_one_key, as_positive
from hopjax.core.driver import run
from hopjax.core.pairwise import PairwiseNetwork
from hopjax.core.spin_dynamics import Asynchronous
from hopjax.core.spins import spins_from
from hopjax.ising.problems import Graph, Ising, Qubo

METHODS = ("stochastic", "graded")

# In units of the typical field of a random state, near which a spin glass freezes.
_HOT, _COLD = 0.85, 0.15
_QUENCH = 0.1  # the share of the steps spent below that range
_POWER_STEPS = 50


@dataclass(frozen=True, eq=False)
class Solution:
    """The best state found, and each restart's energy. A QUBO's value is its energy."""

    spins: Int8[np.ndarray, "units"] = field(repr=False)
    energy: float
    restart_energies: Float[np.ndarray, "restarts"] = field(repr=False)

    @property
    def bits(self) -> Int8[np.ndarray, "units"]:
        return (self.spins + 1) // 2


@dataclass(frozen=True, eq=False)
class Cut:
    """The best cut found, with ±1 for the side of each node, and each restart's cut."""

    sides: Int8[np.ndarray, "nodes"] = field(repr=False)
    cut: float
    restart_cuts: Float[np.ndarray, "restarts"] = field(repr=False)


def anneal(
    network: PairwiseNetwork,
    hot: ArrayLike,
    cold: ArrayLike,
    coldest: ArrayLike | None = None,
    *,
    key: Array,
    restarts: int = 8,
    steps: int = 16_000,
) -> Int8[Array, "restarts units"]:
    """Cool stochastic units from random states. It works under `jit` and `vmap`.

    The temperature falls in a line from `hot` to `cold`. In the last tenth of the sweeps it falls
    by equal factors to `coldest`, and then to zero.
    """
    high, low = as_positive("hot", hot), as_positive("cold", cold)
    lowest = low if coldest is None else as_positive("coldest", coldest)
    steps = as_count("steps", steps, minimum=1)

    def temperature(step: Array) -> Array:
        done = (step + 1).astype(high.dtype) / steps
        past = (done - 1 + _QUENCH) / _QUENCH
        late = jnp.where(past < 0.8, low * (lowest / low) ** (past / 0.8), 0)
        return jnp.where(past < 0, high + (low - high) * done / (1 - _QUENCH), late)

    starts, key = _starts(as_one_key(key), as_count("restarts", restarts, 1), network.n_units)
    dynamics = Asynchronous("sequential", temperature, tie="keep")
    return run(network, starts > 0, dynamics, steps=steps, key=key).state


def relax(
    network: PairwiseNetwork, *, key: Array, restarts: int = 8, steps: int = 2000
) -> Int8[Array, "restarts units"]:
    """The signs of graded units whose gain rises from where they start to decide, to 30 times
    that. It works under `jit` and `vmap`."""
    steps = as_count("steps", steps, minimum=1)
    return _relax(network, as_one_key(key), as_count("restarts", restarts, 1), steps)


@eqx.filter_jit
def _relax(network: PairwiseNetwork, key: Array, restarts: int, steps: int) -> Array:
    starts, _ = _starts(key, restarts, network.n_units)
    lowest, highest = _extreme_eigenvalues(network, starts[0])
    # The mode that the weights oppose most sets how long a step may be.
    dynamics = Euler(
        1 / (2 + 2 * jnp.abs(lowest) / highest),
        gain=lambda step: 30 ** jnp.square(step.astype(float) / steps) / highest,
    )
    states = run(GradedNetwork(network), 0.3 * highest * starts, dynamics, steps=steps).state
    return spins_from(states > 0)


@eqx.filter_jit
def _starts(
    key: Array, restarts: int, n_units: int
) -> tuple[Float[Array, "restarts units"], Array]:
    start_key, key = jax.random.split(key)
    return jax.random.uniform(start_key, (restarts, n_units), "float32", -1, 1).astype(float), key


def _extreme_eigenvalues(network: PairwiseNetwork, start: Array) -> tuple[Array, Array]:
    """By power iteration. With no weights at all they are 0 and 1."""

    def furthest_from(shift: Array) -> Array:
        def turn(_: Array, loop: tuple[Array, Array]) -> tuple[Array, Array]:
            image = network.graded_fields(loop[0]).astype(start.dtype) - shift * loop[0]
            return image / (jnp.linalg.norm(image) + 1e-30), dots(image, loop[0]) + shift

        return lax.fori_loop(0, _POWER_STEPS, turn, (start, shift))[1]

    # With a spectrum symmetric about zero, only the length of the image shows its edge.
    def grow(_: Array, vector: Array) -> Array:
        return network.graded_fields(vector / (jnp.linalg.norm(vector) + 1e-30)).astype(start.dtype)

    radius = jnp.linalg.norm(lax.fori_loop(0, _POWER_STEPS, grow, start))
    lowest, highest = jax.vmap(furthest_from)(jnp.stack([radius, -radius]))
    scale = network.scale.astype(start.dtype)
    return scale * lowest, jnp.where(radius > 0, scale * jnp.maximum(highest, radius / 1000), 1)


def solve(
    problem: Ising | Qubo | Graph,
    *,
    key: Array,
    method: str = "stochastic",
    restarts: int = 8,
    steps: int | None = None,
) -> Solution:
    """The lowest state of several restarts: of `anneal`, or with method "graded" of `relax`.

    Temperatures and gains come from the problem. `steps` is by default the method's own.
    """
    if not isinstance(problem, Ising | Qubo | Graph):
        raise TypeError("Say what the matrix is: hj.ising.Qubo(matrix), Ising(…) or Graph(…).")
    ising, options = problem.to_ising(), {} if steps is None else {"steps": steps}
    # A power of two rounds nothing, and brings any problem within the range of float32.
    sizes = np.abs(np.concatenate([ising.weights.data, ising.bias]))
    sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
    unit = 1 if 2**-10 < sizes.max() < 2**20 else 2.0 ** np.frexp(sizes.max())[1]
    network = Ising(ising.weights / unit, ising.bias / unit).network()
    if as_choice("method", method, METHODS) == "graded":
        states = relax(network, key=key, restarts=restarts, **options)
    else:
        typical = np.sqrt(np.square(sizes / unit).sum() / network.n_units)
        coldest = np.clip(sizes.min() / unit / 4, 1e-4 * typical, _COLD * typical)
        heat = _HOT * typical, _COLD * typical, coldest
        states = anneal(network, *heat, key=key, restarts=restarts, **options)
    energies = ising.energy(states)
    return Solution(np.array(states)[energies.argmin()], energies.min().item(), energies)


def max_cut(
    graph: Graph | ArrayLike,
    *,
    key: Array,
    method: str = "stochastic",
    restarts: int = 8,
    steps: int | None = None,
) -> Cut:
    """The largest cut that `solve` finds in a graph, or in a matrix of edge weights."""
    graph = graph if isinstance(graph, Graph) else Graph(graph)
    best = solve(graph, key=key, method=method, restarts=restarts, steps=steps)
    cut = 0 - best.energy
    return Cut(best.spins, int(cut) if cut % 1 == 0 else cut, 0 - best.restart_energies)
