import itertools

import jax
import numpy as np
import optax
import pytest
from scipy import special, stats

import hopjax as hj
from hopjax.classic import boltzmann
from hopjax.classic.boltzmann import Machine, RestrictedMachine
from tests.helpers import KEY

RNG = np.random.default_rng(0)
STATES = np.array(list(itertools.product([-1, 1], repeat=6)))
DRAWS, BIAS = 0.4 * RNG.normal(size=(6, 6)), 0.4 * RNG.normal(size=6)
FULL = np.triu(DRAWS, 1) + np.triu(DRAWS, 1).T
MACHINES = {
    "all visible": Machine(FULL, BIAS),
    "hidden": Machine(FULL, BIAS, n_hidden=2),
    "restricted": RestrictedMachine(DRAWS[:4, :2], BIAS),
    "wide restricted": RestrictedMachine(DRAWS[:2, :4], BIAS),
}
each_machine = pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)


def enumerated(machine, temperature=1):
    """The probability of each state as (visible, hidden), and ln Z."""
    w = np.float64(machine.matrix())
    logs = ((STATES @ w * STATES).sum(1) / 2 + STATES @ np.float64(machine.bias)) / temperature
    return special.softmax(logs).reshape(2**machine.n_visible, -1), special.logsumexp(logs)


def visible_states(machine):
    return STATES[:: 2 ** (6 - machine.n_visible), : machine.n_visible]


@pytest.mark.slow
@each_machine
def test_samples_follow_the_distribution_free_clamped_and_annealed(machine):
    def fits(samples, chances):
        counts = np.bincount((np.asarray(samples) > 0) @ 2 ** np.arange(5, -1, -1), minlength=64)
        expected = chances.ravel() / chances.sum() * len(samples)
        assert not counts[expected == 0].any()
        return stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-4

    chances, draw = (
        enumerated(machine)[0],
        lambda **o: boltzmann.sample(machine, 20_000, key=KEY, steps=40, **o),
    )
    assert fits(draw(), chances)
    cooled = draw(temperature=lambda step: 2 + 5.0 * (step < 10).astype(float))
    assert fits(cooled, enumerated(machine, 2)[0]) and not fits(cooled, chances)
    clamped = draw(given=-np.ones(machine.n_visible), known=np.arange(machine.n_visible) == 1)
    assert fits(clamped, chances.ravel() * (STATES[:, 1] < 0))


@pytest.mark.slow
@each_machine
def test_likelihoods_match_enumeration(machine):
    (chances, log_z), visible = enumerated(machine), visible_states(machine)
    marginal = chances.sum(1)
    np.testing.assert_allclose(
        boltzmann.log_likelihood(machine, visible), np.log(marginal), atol=1e-5
    )
    others = marginal[np.arange(len(visible))[:, None] ^ 2 ** np.arange(machine.n_visible)]
    pseudo = np.log(marginal[:, None] / (marginal[:, None] + others)).sum(1)
    np.testing.assert_allclose(boltzmann.pseudo_log_likelihood(machine, visible), pseudo, atol=1e-5)
    estimate = boltzmann.estimate_log_partition(machine, key=KEY, steps=300)
    assert abs(estimate.value - log_z) < 4 * estimate.standard_error < 0.1


@pytest.mark.slow
@each_machine
def test_gradients_match_enumeration_exactly_and_by_sampling(machine):
    chances, n = enumerated(machine)[0], machine.n_visible
    data, clamped = visible_states(machine)[[1, 2, 2]], np.zeros_like(chances)
    clamped[[1, 2]] = chances[[1, 2]] / chances[[1, 2]].sum(1, keepdims=True) * [[1 / 3], [2 / 3]]
    surplus = (chances - clamped).ravel()
    moments, is_general = STATES.T * surplus @ STATES, isinstance(machine, Machine)
    expected = moments / 2 if is_general else moments[:n, n:], surplus @ STATES
    exact = jax.grad(lambda machine: -boltzmann.log_likelihood(machine, data).mean())(machine)
    many = np.tile(data, (10_000, 1))
    step = boltzmann.train(
        machine,
        many,
        key=KEY,
        epochs=1,
        batch_size=len(many),
        sweeps=30,
        chains="persistent",
        optimiser=optax.sgd(1.0),
    ).machine
    fantasies = boltzmann.sample(machine, len(many), key=KEY, steps=30)
    held = boltzmann.sample(machine, len(many), key=jax.random.key(1), steps=30, given=many)
    sampled = boltzmann.contrast(
        machine, *((held, fantasies) if is_general else (many, fantasies[:, :n]))
    )
    stepped = list(expected)
    if not is_general:  # the step is taken with the visible units measured from their mean
        stepped[0] = expected[0] - np.outer(data.mean(0), expected[1][n:])
        stepped[1] = expected[1] - np.pad(data.mean(0) @ stepped[0], (n, 0))
    for index, name in enumerate(["weights", "bias"]):
        np.testing.assert_allclose(getattr(exact, name), expected[index], atol=1e-5)
        np.testing.assert_allclose(sampled[index], expected[index], atol=0.03)
        np.testing.assert_allclose(
            getattr(machine, name) - getattr(step, name), stepped[index], atol=0.03
        )


@pytest.mark.slow
@pytest.mark.parametrize("chains", ["mixed", "data", "persistent"])
@pytest.mark.parametrize("kind", [Machine, RestrictedMachine])
def test_training_approaches_the_best_likelihood(kind, chains, tmp_path):
    data = hj.patterns.flip(
        KEY, np.tile([[1, 1, 1, -1, -1, -1], [1, -1, 1, 1, -1, 1]], (500, 1)), 0.1
    )
    counts = np.unique(np.asarray(data), axis=0, return_counts=True)[1]
    training = boltzmann.train(kind.random(KEY, 6, 2), data, key=KEY, epochs=100, chains=chains)
    hj.save(tmp_path / "machine", training.machine)
    reached = boltzmann.log_likelihood(hj.load(tmp_path / "machine"), data).mean()
    assert training.converged and 0 < -stats.entropy(counts) - reached < 0.1


@pytest.mark.slow
def test_training_says_when_it_has_not_settled_or_has_diverged():
    machine = RestrictedMachine.random(KEY, 6, 3)
    assert not boltzmann.train(machine, STATES[:9], key=KEY, epochs=1).converged
    diverged = boltzmann.train(machine, STATES[:9], key=KEY, optimiser=optax.sgd(np.inf))
    assert (
        not diverged.converged and np.isnan(boltzmann.free_energy(diverged.machine, STATES)).all()
    )


@pytest.mark.slow
def test_every_sharp_mode_beats_chance_and_a_misfit_is_reported():
    modes = hj.patterns.random(KEY, 3, 100)
    data = hj.patterns.flip(jax.random.key(1), modes.repeat(200, axis=0), 0.05)
    training = boltzmann.train(RestrictedMachine.random(KEY, 100, 8), data, key=KEY)
    by_mode = boltzmann.log_likelihood(training.machine, data).reshape(3, -1).mean(1)
    assert by_mode.min() > -100 * np.log(2)
    assert not training._replace(data=hj.patterns.random(jax.random.key(2), 3, 100)).converged
    assert not any(map(np.any, boltzmann.contrast(training.machine, modes[:1] > 0, modes[:1])[1:]))


@pytest.mark.slow
def test_a_stack_separates_two_kinds_of_data():
    kinds = np.tile(hj.patterns.random(KEY, 2, 20), (300, 1))
    data = hj.patterns.flip(jax.random.key(1), kinds, 0.1)
    stack = boltzmann.train_stack(data, [8, 3], key=KEY)
    top = np.asarray(boltzmann.features(stack, data))
    assert [layer.machine.weights.shape for layer in stack] == [(20, 8), (8, 3)]
    assert (np.sign(top @ (top[0] - top[1])) == np.tile([1, -1], 300)).mean() > 0.98


@pytest.mark.slow
def test_hidden_units_do_not_turn_constant_on_data_with_a_large_mean():
    digits = pytest.importorskip("sklearn.datasets").load_digits().data > 7
    stack = boltzmann.train_stack(digits, [50], key=KEY, epochs=20)
    assert stack[0].mismatch < 0.3 and np.std(boltzmann.features(stack, digits), axis=0).min() > 0.1


def test_large_sums_are_chunked_or_refused():
    bias = np.linspace(-1, 1, 15)
    expected = np.log(2 * np.cosh(bias)).sum()
    assert boltzmann.log_partition(Machine(np.zeros((15, 15)), bias)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="estimate_log_partition"):
        boltzmann.log_partition(RestrictedMachine.random(KEY, 30, 25))
    with pytest.raises(ValueError, match="not symmetric"):
        Machine(DRAWS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("counts", "fits"),
    [([500, 300, 150, 50], True), ([590, 300, 60, 50], False), ([530, 320, 150, 0], False)],
)
def test_convergence_needs_each_mode_at_its_weight(counts, fits, monkeypatch):
    modes = np.asarray(hj.patterns.correlated(KEY, 4, 40, 0.3))
    data = hj.patterns.flip(KEY, modes.repeat([1000, 600, 300, 100], axis=0), 0.03)
    samples = hj.patterns.flip(jax.random.key(1), modes.repeat(2 * np.array(counts), axis=0), 0.03)
    monkeypatch.setattr(boltzmann.judging, "sample", lambda *_, **__: samples)
    with jax.disable_jit():
        training = boltzmann.Training(RestrictedMachine.random(KEY, 40, 2), data, KEY)
        assert training.mismatch < 0.15 and training.converged == fits


@pytest.mark.slow
def test_ln_z_of_a_machine_trained_on_sparse_images_is_right_or_refused():
    digits = pytest.importorskip("sklearn.datasets").load_digits().images > 9
    images = np.pad(digits.repeat(2, 1).repeat(2, 2), ((0, 0), (4, 4), (4, 4))).reshape(-1, 576)
    machine = boltzmann.train(RestrictedMachine.random(KEY, 576, 14), images, key=KEY).machine
    estimate = boltzmann.estimate_log_partition(machine, key=KEY)
    error = abs(estimate.value - boltzmann.log_partition(machine))
    assert error < 4 * estimate.standard_error < 1
    with pytest.raises(ValueError, match="worth only"):
        boltzmann.estimate_log_partition(machine, key=KEY, steps=5)
    assert np.isnan(
        jax.jit(lambda m: boltzmann.estimate_log_partition(m, key=KEY, steps=5))(machine).value
    )
