from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.datasets import load_digits

import hopjax as hj
from hopjax import classic
from tests.helpers import KEY
from tests.reference import random_spins

X = random_spins(np.random.default_rng(0), 19, 12)
OFF = 1 - np.eye(12)
RULES = {
    name: getattr(classic, name)
    for name in (
        "storkey",
        "perceptron",
        "probability_flow",
        "covariance",
        "clipped",
        "bounded",
        "dreaming",
    )
} | {
    name: partial(getattr(classic, name), key=KEY)
    for name in ("diluted", "unlearning", "daydreaming")
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(19, 12), (3, 12), (60, 50)])
def test_storkey_equals_its_loop(shape):
    patterns, n = random_spins(np.random.default_rng(1), *shape), shape[1]
    w = np.zeros((n, n))
    for x in patterns:
        h = np.array([[w[i] @ x - w[i, j] * x[j] for j in range(n)] for i in range(n)])
        w = (w + (np.outer(x, x) - x[:, None] * h.T - h * x[None]) / n) * (1 - np.eye(n))
    np.testing.assert_allclose(classic.storkey(patterns).matrix(), w, atol=2e-6)
    later = hj.add_patterns(classic.storkey(patterns[:2]), patterns[2:])
    np.testing.assert_allclose(later.matrix(), w, atol=2e-6)


def test_storkey_on_four_units():
    weights = classic.storkey([[1, -1, 1, -1], [1, 1, -1, -1]]).matrix()
    np.testing.assert_allclose(weights, -0.75 * np.eye(4)[::-1], atol=1e-7)


def test_clipped_and_bounded_equal_their_loops():
    hebb, kept = np.zeros((12, 12)), np.zeros((12, 12))
    for x in X:
        hebb, kept = hebb + OFF * np.outer(x, x), np.clip(kept + OFF * np.outer(x, x), -2, 2)
    np.testing.assert_array_equal(classic.clipped(X).weights, np.sign(hebb))
    np.testing.assert_array_equal(classic.clipped(X, 4).weights, hebb.clip(-4, 4))
    np.testing.assert_array_equal(classic.bounded(X, 2).weights, kept)


@pytest.mark.slow
def test_bounded_weights_keep_the_latest_patterns():
    stable = classic.bounded(hj.patterns.random(KEY, 300, 400)).stable
    assert stable[-2:].all() and not stable[:200].any()


@pytest.mark.slow
def test_the_covariance_rule_follows_its_formula_and_holds_sparse_patterns():
    m, network = -0.4, classic.covariance(X, activity=0.3)
    w = OFF * sum(np.outer(x - m, x - m) for x in X) / (12 * (1 - m**2))
    np.testing.assert_allclose(network.fields(X), (X - m) @ w + m, atol=1e-5)
    sparse = np.random.default_rng(0).permuted(np.tile(np.arange(500) < 25, (100, 1)), axis=1)
    assert classic.covariance(sparse).stable.mean() > 0.8
    assert not classic.hebbian(sparse).stable.any()


def test_dilution_cuts_pairs_at_the_given_rate():
    patterns = hj.patterns.random(KEY, 5, 300)
    whole = np.asarray(classic.hebbian(patterns).matrix())
    cut = np.asarray(classic.diluted(patterns, 0.3, key=KEY).matrix())
    np.testing.assert_allclose(cut, np.where((cut != 0).T, whole / 0.3, 0), rtol=1e-6)
    assert (cut != 0).sum() / (300 * 299) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("patterns", [X, X[:5], X[[0, 1, 1, 2]]])
def test_dreaming_runs_from_hebb_to_projection(patterns):
    j = patterns.T @ patterns.astype(float) / 12
    for t in (0, 2):
        expected = OFF * ((1 + t) * j @ np.linalg.inv(np.eye(12) + t * j))
        np.testing.assert_allclose(classic.dreaming(patterns, t).matrix(), expected, atol=1e-5)
    limit = OFF * (np.linalg.pinv(j, 1e-9) @ j)
    np.testing.assert_allclose(classic.dreaming(patterns, 1e8).matrix(), limit, atol=1e-4)
    np.testing.assert_allclose(classic.projection(patterns).matrix(), limit, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "restored"), [(classic.unlearning, 0), (classic.daydreaming, 1)])
def test_sleep_equals_its_loop(rule, restored):
    patterns = X[:4].astype(float)
    w = hebb = OFF * (patterns.T @ patterns)
    for step in range(8):
        start_key, order_key = jax.random.split(jax.random.fold_in(KEY, step))
        ends = hj.recall(hj.DenseNetwork(w), hj.patterns.random(start_key, 2, 12), key=order_key)
        for s in np.asarray(ends.state):
            w = w + 0.5 * 4 / 16 * (restored * hebb / 4 - OFF * np.outer(s, s))
    np.testing.assert_allclose(
        rule(patterns, 0.5, key=KEY, steps=8, batch_size=2).matrix(), w / 12, atol=1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["perceptron", "probability_flow"])
def test_two_hundred_patterns_in_two_hundred_units(name):
    patterns = np.asarray(hj.patterns.random(KEY, 200, 200))
    network = RULES[name](patterns)
    w = np.asarray(network.matrix())
    assert (w == w.T).all() and not w.diagonal().any()
    assert (patterns * (patterns @ w + np.asarray(network.bias)) > 0).all()
    assert network.converged and network.stable.all()


def test_the_perceptron_reaches_its_margin_or_says_so():
    patterns = np.asarray(hj.patterns.random(KEY, 20, 60))
    network = classic.perceptron(patterns, 0.9)
    w = np.asarray(network.matrix())
    assert network.converged and (patterns * (patterns @ w) > 0.9 * np.linalg.norm(w, axis=1)).all()
    assert not classic.perceptron(patterns, 2.0).converged
    clashing = classic.perceptron([[1, 1, 1, 1], [1, 1, 1, -1]])
    assert not clashing.converged


@pytest.mark.parametrize("optimiser", [None, optax.sgd(0.01, 0.9)])
def test_probability_flow_ends_at_the_least_flow(optimiser):
    def cost(w, b):
        energy = lambda s: -((s @ w) * s).sum(-1) / 2 - s @ b  # noqa: E731
        flows = np.exp((energy(X)[:, None] - energy(X[:, None] * (2 * OFF - 1))) / 2)
        return flows.sum() + 0.2 / 2 * ((w**2).sum() + b @ b / 10)

    network = classic.probability_flow(X, optimiser=optimiser)
    w, b, rng = np.float64(network.weights), np.float64(network.bias), np.random.default_rng(0)
    for nudge in 0.01 * rng.normal(size=(20, 12, 12)):
        assert cost(w, b) < cost(w + OFF * (nudge + nudge.T), b + nudge[0])
    assert network.converged and not classic.probability_flow(X, max_steps=1).converged


@pytest.mark.slow
def test_probability_flow_recalls_thirty_digits():
    digits = load_digits().data[:30] > 7
    targets = np.tile(np.where(digits, 1, -1), (100, 1))
    cues, keys = hj.patterns.flip(KEY, targets, count=6), jax.random.split(jax.random.key(1), 3000)
    ends = hj.recall(classic.probability_flow(digits), cues, key=keys).state
    assert (np.asarray(ends) == targets).all(1).mean() >= 0.6


@pytest.mark.slow
@pytest.mark.parametrize("name", RULES)
def test_every_rule_maps_saves_and_says_what_it_holds(name, tmp_path):
    good = hj.patterns.random(KEY, 3, 40)
    stack = jax.vmap(RULES[name])(jnp.stack([good, good.at[0, 0].set(7)]))
    statuses = jax.vmap(lambda network: hj.recall(network, good, key=KEY).status)(stack)
    assert (statuses[0] == 0).all() and (statuses[1] == hj.Status.INVALID.value).all()
    hj.save(tmp_path / name, jax.tree.map(lambda leaf: leaf[0], stack))
    network = hj.load(tmp_path / name)
    up = np.asarray(good, float) @ np.asarray(network.matrix()) + np.asarray(network.bias) >= -1e-7
    assert network.stable.tolist() == (up == (good > 0)).all(1).tolist()
    assert network.stable.any()


@pytest.mark.slow
def test_a_rule_that_needs_a_key_gets_one_in_a_sweep():
    curve = hj.measure.capacity(classic.unlearning, 60, [0.3], trials=2, key=KEY, progress=False)
    assert curve.retrieved.min() > 0.9


@pytest.mark.slow
def test_bidirectional_recall_equals_going_back_and_forth(tmp_path):
    rng = np.random.default_rng(0)
    x, y = random_spins(rng, 6, 30), random_spins(rng, 6, 17)
    first = classic.BidirectionalMemory(x[:2], y[:2])
    hj.save(tmp_path / "pairs", hj.add_patterns(first, np.hstack([x, y])[2:]))
    memory, m = hj.load(tmp_path / "pairs"), x.T @ y.astype(int)
    for side, matrix, turn in [("left", m, 1), ("right", m.T, -1)]:
        near = random_spins(rng, 20, len(matrix))
        result, far = memory.recall(**{side: near}), np.ones((20, matrix.shape[1]))
        for _ in range(20):
            far = np.sign(2 * near @ matrix + far)
            near = np.sign(2 * far @ matrix.T + near)
        left, right = (near, far)[::turn]
        np.testing.assert_array_equal(result.state, np.hstack([left, right]))
        energies = -(left @ m * right).sum(1) / (30 * 17) ** 0.5
        np.testing.assert_allclose(hj.energy(memory, result.state), energies, rtol=1e-6)
        assert result.converged.all()
    np.testing.assert_array_equal(first.split(first.recall(right=y[:2]).state)[0], x[:2])
    with pytest.raises(ValueError, match="Pair them"):
        classic.BidirectionalMemory(x, y[:3])
