"""A small call of everything that simulates or learns, as a function of patterns and a key."""

import jax
import numpy as np

import hopjax as hj
from hopjax import classic
from hopjax.tsp.methods import METHODS
from tests.helpers import KEY
from tests.reference import random_spins

PATTERNS = random_spins(np.random.default_rng(0), 20, 150)
WARM = hj.Asynchronous(temperature=lambda step: 0.5)
NETWORKS = {
    "hebbian as a matrix": hj.classic.hebbian,
    "hebbian as overlaps": lambda x: hj.classic.hebbian(x[:3]),
    "projection": hj.classic.projection,
    "dense whole": lambda x: hj.DenseNetwork(x[0, :, None].astype(int) * x[:1].astype(int)),
    "dense float": lambda x: hj.DenseNetwork(x[0, :, None].astype(float) * x[:1].astype(float)),
    "dense rings": lambda x: hj.cycles.dense([4, 6], 15),
    "sparse rings": lambda x: hj.cycles.sparse(KEY, [4, 6], 15, 3),
    "random asymmetric": lambda x: hj.cycles.random_asymmetric(KEY, 150, 0.5),
    "sequence": hj.cycles.sequence,
    "overlap": lambda x: hj.OverlapNetwork(x, jax.nn.softmax),
    "sum": lambda x: hj.classic.hebbian(x) + 0.5 * hj.cycles.sequence(x),
    "sum with edges": lambda x: hj.classic.hebbian(x) + NETWORKS["sparse"](x),
    "sparse float": lambda x: hj.SparseNetwork(
        np.arange(150) // 3, np.arange(150), 0.3 * x[0].astype(float), 150
    ),
    "sparse": lambda x: hj.SparseNetwork(np.arange(150), np.arange(150)[::-1], x[0], 150),
}


def classic_calls(build):
    def calls(x, key):
        network = build(x)
        return (
            hj.recall(network, x, key=key),
            hj.recall(network, x, hj.Synchronous()),
            hj.run(
                network, x, WARM, steps=2, key=jax.random.split(key, 20), observe=network.fields
            ),
            hj.run(network, x, hj.Synchronous(), steps=3),
            hj.overlap(x, x),
        )

    return calls


ENTRY_POINTS = {name: classic_calls(build) for name, build in NETWORKS.items()} | {
    "trace_units": lambda x, key: hj.trace_units(hj.classic.hebbian(x), x[0], key=key),
    "vmap": lambda x, key: jax.vmap(lambda p: hj.recall(hj.classic.hebbian(p), p, key=key))(x),
    "continued": lambda x, key: hj.run(
        network := hj.classic.hebbian(x),
        hj.recall(network, x, key=key, input=x),
        steps=4,
        key=key,
        input=lambda step: x * step.astype(x.dtype),
        observe=lambda s: s,
        every=2,
        average=True,
    ),
    "energy": lambda x, key: hj.energy(hj.classic.projection(x), x),
    "attacks": lambda x, key: (
        rings := hj.cycles.attack(key, hj.cycles.dense([4, 6], 15), 2, "aimed"),
        hj.cycles.is_weak_cycle(rings, x, x[0, :10], 2, hj.cycles.Noisy(0.1), steps=2, key=key),
        hj.run(rings, x, hj.cycles.ForcedWrong(x[0, :10], rings.attacked), steps=2),
        hj.recall(hj.cycles.sequence(x, 3), x),
    ),
    "measures": lambda x, key: (
        hj.measure.stability(network := hj.classic.hebbian(x), x),
        hj.measure.recall_rate(network, x, 0.1, key=key),
        hj.measure.retrieval_map(network, x, [0.5, 1], key=key),
        hj.measure.basin_radius(network, x, key=key),
        hj.measure.overlap_over_time(network, x, 0.1, key=key, steps=2),
        hj.measure.recall_rate(hj.measure.nearest_neighbour(x), x, 0.1, key=key),
    ),
    "graded": lambda x, key: (
        hj.recall(network := hj.continuous.GradedNetwork(hj.classic.hebbian(x)), x),
        hj.run(network, x, hj.continuous.Euler(0.1), steps=2, observe=network.energy),
    ),
    "tours": lambda x, key: (
        [hj.tsp.relax(abs(x[:, :20]), key=key, method=method) for method in METHODS],
        hj.tsp.local_search(x[:, :20], np.arange(20)),
    ),
    "ising": lambda x, key: (
        hj.ising.anneal(hj.classic.hebbian(x), 1, 0.1, key=key),
        hj.ising.relax(hj.classic.hebbian(x), key=key),
    ),
    "modern": lambda x, key: [
        (
            hj.recall(memory := hj.modern.Memory(x, 0.1, score=score, separation=kind), x),
            jax.grad(lambda q: hj.energy(memory, q).sum())(x.astype(float)),
            hj.modern.classify(memory, x),
        )
        for score, kind in [("dot", "softmax"), ("cosine", "entmax"), ("distance", "sparsemax")]
    ],
    "dense": lambda x, key: (
        hj.recall(hj.modern.DenseMemory(x), x, key=key),
        hj.recall(hj.modern.ExponentialMemory(x), x, hj.Synchronous()),
        hj.recall(hj.modern.TwoLayer(x, hj.modern.LogSumExp(1), hj.modern.Power(2)), x),
    ),
    "sampling": lambda x, key: (
        hj.run(
            lattice := hj.lattice((10, 15), x[:2].reshape(2, 10, 15)),
            x,
            hj.Asynchronous(hj.colour_classes(lattice), 2.0),
            steps=2,
            key=key,
            observe=lambda s: hj.energy(lattice, s),
        ),
        hj.run(
            hj.classic.hebbian(x),
            x[:3],
            hj.Tempering([1, 2, 3], "replacement", "metropolis"),
            steps=2,
            key=key,
        ),
    ),
    "energies": lambda x, key: (
        hj.recall(block := hj.modern.EnergyTransformer(20, 150, 2, 3, key=key), x, max_steps=2),
        hj.run(block, x, hj.continuous.Descent(0.1, 1.0), steps=2, key=key),
        hj.modern.Memory(x, 1, score="distance", separation=hj.modern.TopK(2)).retrieve(
            x, known=x > 0
        ),
    ),
    "builders": lambda x, key: (
        hj.recall(hj.OuterProducts(x / 2), x, key=key),
        hj.recall(classic.willshaw(x), x, hj.KWinners(9)),
        hj.recall(classic.hebbian(x, graph=np.eye(150, k=1)), x, hj.Synchronous()),
        hj.run(classic.hebbian(x), x, hj.cycles.Delayed(hj.cycles.sequence(x), 3), steps=2),
        classic.BidirectionalProjection(x, x[:, :30]).recall(x),
    ),
    "training": lambda x, key: (
        jax.grad(lambda beta: hj.continuous.steady_state(hj.modern.Memory(x, beta), x).sum())(0.1),
        hj.modern.DenseClassifier(150, 2, 3, key=key).train(x, np.arange(20) % 2, key=key),
        hj.modern.Memory(x, 1, score="manhattan").retrieve(x),
    ),
    "layers": lambda x, key: hj.modern.Association(2, 150, key=key, steps=2)(x, x, causal=True),
    "rules": lambda x, key: (
        [rule(x) for rule in (classic.storkey, classic.perceptron, classic.probability_flow)],
        [
            rule(x)
            for rule in (classic.covariance, classic.clipped, classic.bounded, classic.dreaming)
        ],
        [rule(x, key=key) for rule in (classic.diluted, classic.unlearning)],
        hj.measure.end_shares(classic.hebbian(x), x, key=key),
    ),
    "two layers": lambda x, key: (
        classic.BidirectionalMemory(x, x[:, :9]).recall(x),
        classic.boltzmann.train(classic.boltzmann.Machine.random(key, 150, 2), x, key=key),
        stack := classic.boltzmann.train_stack(x, [5], key=key),
        classic.boltzmann.log_likelihood(stack[0].machine, x),
        classic.boltzmann.estimate_log_partition(stack[0].machine, key=key),
    ),
    "patterns": lambda x, key: hj.overlap(
        hj.patterns.flip(key, hj.patterns.correlated(key, 2, 150, 0.5), count=3),
        hj.patterns.partial_cue(key, hj.patterns.biased(key, 20, 150, 0.2), x > 0),
    ),
}
