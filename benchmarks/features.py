"""A use of each feature that simulates, learns or reads, at sizes that nothing was tuned on."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

import hopjax as hj

KEY = jax.random.key(1)
boltzmann = hj.classic.boltzmann


class Feature(NamedTuple):
    """`use(key, *inputs(size))` is timed. The last size needs ten times the work of the second."""

    inputs: Callable[[int], tuple[Any, ...]]
    use: Callable[..., Any]
    sizes: tuple[int, int, int]
    on_host: bool = False


def spins(*shape: int) -> tuple[jax.Array]:
    return (hj.patterns.random(KEY, *shape),)


def stored(rule: Callable, n_patterns: int, n_units: int, n_cues: int) -> tuple[Any, jax.Array]:
    """A network, and cues with a tenth of their units flipped."""
    (patterns,) = spins(n_patterns, n_units)
    return rule(patterns), hj.patterns.flip(KEY, patterns[np.arange(n_cues) % n_patterns], 0.1)


def hebb(n_cues: int) -> tuple[Any, jax.Array]:
    return stored(hj.classic.hebbian, 97, 1009, n_cues)


def graded(n_cues: int) -> tuple[Any, jax.Array]:
    network, cues = stored(hj.classic.hebbian, 19, 307, n_cues)
    return hj.continuous.GradedNetwork(network, gain=10), cues.astype(float)


def graph(n_nodes: int) -> tuple[hj.SparseNetwork]:
    ends = np.random.default_rng(1).integers(n_nodes, size=(2, 3 * n_nodes))
    ends = ends[:, ends[0] != ends[1]]
    weights = np.full(ends.size, -1)
    return (hj.SparseNetwork(ends.ravel(), ends[::-1].ravel(), weights, n_nodes),)


def glass(n_chains: int) -> tuple[Any, ...]:
    network = hj.lattice((22, 22, 22), jax.random.rademacher(KEY, (3, 22, 22, 22)))
    return network, hj.colour_classes(network), *spins(n_chains, network.n_units)


def points(n_cities: int) -> np.ndarray:
    return np.random.default_rng(1).random((n_cities, 2))


def distances(n_cities: int) -> tuple[jax.Array]:
    return (jax.device_put(hj.tsp.from_coordinates(points(n_cities)).distances),)


def wells(n_cues: int) -> tuple[Any, jax.Array]:
    network = hj.continuous.EnergyNetwork(lambda x: ((x**2 - 1) ** 2).sum() / 4, np.zeros(101))
    return network, jax.random.normal(KEY, (n_cues, 101))


def memory(n_patterns: int, **options: Any) -> tuple[Any, jax.Array]:
    patterns, noise = jax.random.normal(KEY, (2, n_patterns, 47))
    queries = (patterns + noise / 3)[np.arange(131) % n_patterns]
    return hj.modern.Memory(patterns, 1, **options), queries


def machine(n_rows: int) -> tuple[Any, jax.Array]:
    return boltzmann.RestrictedMachine.random(KEY, 101, 13), *spins(n_rows, 101)


def rings(n_units: int, in_degree: int | None = None) -> tuple[Any, jax.Array]:
    network = hj.cycles.construct(KEY, n_units, in_degree=in_degree)
    return network, *spins(7, network.n_units)


def saved(name: str, rows: np.ndarray, header: str = "", form: str = "%g") -> tuple[Any, Path]:
    """A text file, with the folder that keeps it alive."""
    folder = tempfile.TemporaryDirectory()
    np.savetxt(path := Path(folder.name, name), rows, form, header=header, comments="")
    return folder, path


def edge_list(n_edges: int) -> tuple[Any, Path]:
    edges = np.random.default_rng(1).integers(1, n_edges // 3, (n_edges, 3))
    return saved("graph", edges, f"{n_edges // 3} {n_edges}", "%d")


def recall(key: jax.Array, network: hj.Network, cues: jax.Array) -> jax.Array:
    return hj.recall(network, cues, key=key).state


def running(steps: int, dynamics: Callable[[], Any] = lambda: None) -> Callable:
    return lambda key, network, cues: hj.run(network, cues, dynamics(), steps=steps, key=key).state


def gradient(function: Callable) -> Callable:
    return lambda key, network, states: jax.grad(lambda s: function(network, s).sum())(states)


def learning(rule: Callable, sizes: tuple[int, int, int] = (23, 233, 503)) -> Feature:
    """Learning a fifth as many patterns as units, and then their fields."""
    return Feature(lambda n: spins(n // 5, n), lambda key, x: rule(key, x).fields(x), sizes)


CUES, FEW, MEMORIES, UNITS = (3, 101, 1010), (3, 21, 210), (53, 5003, 50_030), (997, 10**5, 10**6)

FEATURES = {
    "flip": Feature(lambda n: spins(n, 1009), lambda k, x: hj.patterns.flip(k, x, 0.1), CUES),
    "flip, exact count": Feature(
        lambda n: spins(n, 1009), lambda k, x: hj.patterns.flip(k, x, count=99), CUES
    ),
    "energy": Feature(hebb, lambda k, network, states: hj.energy(network, states), CUES),
    "overlap": Feature(hebb, lambda k, network, states: hj.overlap(states, network.patterns), CUES),
    "recall": Feature(hebb, recall, CUES),
    "recall, synchronous": Feature(
        hebb, lambda k, network, cues: hj.recall(network, cues, hj.Synchronous()).state, CUES
    ),
    "recall, projection": Feature(
        lambda n: stored(hj.classic.projection, 307, 1009, n), recall, CUES
    ),
    "recall, sparse": Feature(lambda n: (*graph(n), *spins(7, n)), recall, (101, 10_007, 100_070)),
    "sparse, synchronous": Feature(
        lambda n: (*graph(100_003), *spins(n, 100_003)), running(5, hj.Synchronous), (1, 7, 70)
    ),
    "run, observed": Feature(
        hebb,
        lambda k, network, cues: (
            hj.run(
                network, cues, hj.Asynchronous(temperature=0.5), steps=10, key=k, observe=jnp.sum
            ).trace
        ),
        CUES,
    ),
    "run at a temperature": Feature(
        hebb, running(10, lambda: hj.Asynchronous(temperature=0.5)), CUES
    ),
    "lattice by colours": Feature(
        glass,
        lambda k, network, classes, states: (
            hj.run(network, states, hj.Asynchronous(classes, 1.5), steps=20, key=k).state
        ),
        (1, 45, 450),
    ),
    "with replacement": Feature(
        hebb, running(10, lambda: hj.Asynchronous("replacement", 0.5, rule="metropolis")), CUES
    ),
    "tempering": Feature(
        lambda n: (hebb(1)[0], spins(n, 1009)[0][:, None]),
        running(10, lambda: hj.Tempering(np.linspace(0.5, 1.5, 7))),
        (1, 15, 150),
    ),
    "basin radius": Feature(
        lambda n: (hebb(1)[0], spins(97, 1009)[0][np.arange(n) % 97]),
        lambda k, network, patterns: hj.measure.basin_radius(network, patterns, key=k),
        FEW,
    ),
    "classify ends": Feature(
        hebb, lambda k, network, states: hj.measure.classify(states, network.patterns).kind, CUES
    ),
    **{
        f"{name} rule": learning(lambda key, x, name=name: getattr(hj.classic, name)(x))
        for name in ("projection", "storkey", "perceptron", "probability_flow", "dreaming")
    },
    "unlearning rule": learning(lambda key, x: hj.classic.unlearning(x, key=key), (23, 61, 131)),
    "bidirectional recall": Feature(
        lambda n: stored(lambda x: hj.classic.BidirectionalMemory(x, x[:, ::-1]), 31, 503, n),
        lambda k, pairs, cues: pairs.recall(left=cues).state,
        CUES,
    ),
    "Boltzmann sampling": Feature(
        machine, lambda k, model, x: boltzmann.sample(model, len(x), key=k, steps=100), CUES
    ),
    "Boltzmann training": Feature(
        machine,
        lambda k, model, data: boltzmann.train(model, data, key=k, epochs=5).machine.weights,
        (37, 1009, 10_090),
    ),
    "Boltzmann likelihood": Feature(
        machine, lambda k, model, x: boltzmann.pseudo_log_likelihood(model, x), CUES
    ),
    "graded, Euler": Feature(graded, running(100, lambda: hj.continuous.Euler(0.1)), FEW),
    "graded, adaptive": Feature(graded, recall, FEW),
    "graded, gradient": Feature(
        graded, gradient(lambda n, s: hj.run(n, s, hj.continuous.Euler(0.1), steps=100).state), FEW
    ),
    "tour network": Feature(
        distances, lambda k, d: hj.tsp.relax(d, key=k, steps=500).outputs, (11, 61, 131)
    ),
    "local search": Feature(
        distances, lambda k, d: hj.tsp.local_search(d, np.arange(len(d))), (11, 211, 667)
    ),
    "Ising annealing": Feature(
        graph, lambda k, n: hj.ising.anneal(n, 2, 0.3, key=k, steps=500), (101, 1009, 10_090)
    ),
    "Ising, graded": Feature(
        graph, lambda k, n: hj.ising.relax(n, key=k, steps=500), (101, 1009, 10_090)
    ),
    "modern recall": Feature(memory, recall, MEMORIES),
    "modern energy": Feature(memory, lambda k, m, states: hj.energy(m, states), MEMORIES),
    "modern gradient": Feature(memory, gradient(hj.modern.Memory.retrieve), MEMORIES),
    "sparsemax": Feature(lambda n: memory(n, separation="sparsemax"), running(1), MEMORIES),
    "association layer": Feature(
        lambda n: (hj.modern.Association(3, 48, key=KEY), jax.random.normal(KEY, (n, 48))),
        lambda k, layer, rows: layer(rows, rows, causal=True),
        (13, 509, 1609),
    ),
    "Manhattan score": Feature(lambda n: memory(n, score="manhattan"), running(1), MEMORIES),
    "top-k": Feature(lambda n: memory(n, separation=hj.modern.TopK(5)), running(1), MEMORIES),
    "partial queries": Feature(
        lambda n: memory(n, score="distance"),
        lambda k, m, queries: m.retrieve(queries, known=np.arange(47) < 20),
        MEMORIES,
    ),
    "Langevin": Feature(wells, running(100, lambda: hj.continuous.Descent(0.05, 0.1)), CUES),
    "gradient of recall": Feature(wells, gradient(lambda n, s: hj.recall(n, s).state), CUES),
    "gradient of recall, max_steps × 100": Feature(
        wells, gradient(lambda n, s: hj.recall(n, s, max_steps=100_000).state), CUES
    ),
    "steady state, gradient": Feature(
        graded,
        lambda k, network, states: (
            eqx.filter_grad(
                lambda n: hj.continuous.steady_state(n, states, hj.continuous.Euler(0.2)).sum()
            )(network).input
        ),
        FEW,
    ),
    "Energy Transformer": Feature(
        lambda n: (
            hj.modern.EnergyTransformer(23, 48, 3, 101, key=KEY),
            jax.random.normal(KEY, (n, 23, 48)),
        ),
        running(6),
        FEW,
    ),
    "Hebb on a graph": Feature(
        lambda n: (hj.classic.random_graph(KEY, n, 21), *spins(7, n)),
        lambda k, edges, x: hj.classic.hebbian(x, graph=edges),
        (101, 100_003, 1_000_003),
        on_host=True,
    ),
    "outer products": Feature(
        lambda n: stored(lambda x: hj.OuterProducts(x / 2), 97, 1009, n), recall, CUES
    ),
    "k winners": Feature(hebb, running(5, lambda: hj.KWinners(500)), CUES),
    "dense memory": Feature(lambda n: stored(hj.modern.DenseMemory, 503, 211, n), recall, FEW),
    "exponential memory": Feature(
        lambda n: stored(hj.modern.ExponentialMemory, 503, 211, n), recall, FEW
    ),
    "dense rings, recall": Feature(rings, recall, UNITS),
    "sparse rings": Feature(lambda n: rings(n, 5), running(20), UNITS),
    "noisy rings": Feature(rings, running(5, lambda: hj.cycles.Noisy(0.1)), UNITS),
    "census": Feature(
        lambda n: (hj.classic.hebbian(*spins(3, n)),),
        lambda k, network: hj.measure.census(network),
        (7, 17, 20),
        on_host=True,
    ),
    "read patterns": Feature(
        lambda n: saved("patterns.csv", *spins(n, 1009)),
        lambda k, _, path: hj.patterns.read(path),
        CUES,
        on_host=True,
    ),
    "read cities": Feature(
        lambda n: saved("cities.csv", points(n), "x y"),
        lambda k, _, path: hj.tsp.read(path),
        (11, 1009, 3191),
        on_host=True,
    ),
    "read distances": Feature(
        lambda n: saved("distances.csv", *distances(n)),
        lambda k, _, path: hj.tsp.read(path),
        (11, 211, 667),
        on_host=True,
    ),
    "read a graph": Feature(
        edge_list, lambda k, _, path: hj.ising.read_graph(path), (101, 30_011, 300_110), True
    ),
}
