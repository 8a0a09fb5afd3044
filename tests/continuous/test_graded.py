import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate

import hopjax as hj
from hopjax.continuous import Adaptive, Euler, GradedNetwork, steady_state
from tests.helpers import KEY

PAIR = np.array([[0.0, 1.0], [1.0, 0.0]])
CURVES = {
    "tanh": (np.tanh, np.arctanh),
    "logistic": (lambda x: (1 + np.tanh(x)) / 2, lambda v: np.arctanh(2 * v - 1)),
    "arctan": (
        lambda x: 2 / np.pi * np.arctan(np.pi * x / 2),
        lambda v: 2 / np.pi * np.tan(np.pi * v / 2),
    ),
}


def circuit(sigmoid, gain=2.0, n=5):
    """A network with unequal parts, a start, and its velocity and energy written out."""
    rng, (curve, inverse) = np.random.default_rng(1), CURVES[sigmoid]
    w, i, start = rng.normal(size=(n, n)), rng.normal(size=n), rng.normal(size=n)
    w, (c, r) = (w + w.T) / 2, rng.uniform(0.5, 2, (2, n))

    def energy(u):
        v = curve(gain * u)
        integrals = np.array([integrate.quad(inverse, curve(0), x)[0] for x in v]) / gain
        return -v @ w @ v / 2 - i @ v + integrals @ (1 / r)

    network = GradedNetwork(w, i, gain=gain, sigmoid=sigmoid, capacitance=c, resistance=r)
    return network, start, lambda u: (w @ curve(gain * u) - u / r + i) / c, energy


@pytest.mark.parametrize("sigmoid", CURVES)
def test_euler_steps_and_energy_follow_the_formulas_and_the_energy_falls(sigmoid):
    network, u, velocity, energy = circuit(sigmoid)
    path = hj.run(network, u, Euler(0.05), steps=100, observe=lambda u: u).trace
    for _ in range(100):
        u = u + 0.05 * velocity(u)
    np.testing.assert_allclose(path[-1], u, atol=1e-5)
    energies = np.asarray(hj.energy(network, path))
    np.testing.assert_allclose(
        energies[::20], list(map(energy, np.array(path[::20], float))), atol=1e-5
    )
    assert np.diff(energies).max() < 1e-5 < energies[0] - energies[-1]
    np.testing.assert_allclose(network.potentials(network.outputs(u / 9)), u / 9, atol=1e-5)


def test_adaptive_steps_match_scipy():
    network, start, velocity, _ = circuit("tanh", gain=30.0)
    exact = integrate.solve_ivp(lambda _, u: velocity(u), (0, 3), start, rtol=1e-10, atol=1e-12)
    result = hj.run(network, start, Adaptive(1.5), steps=2)
    np.testing.assert_allclose(result.state, exact.y[:, -1], atol=2e-4)


@pytest.mark.slow
def test_two_units_rest_at_the_known_minima_and_do_not_linger_at_the_saddle():
    network = GradedNetwork(PAIR, gain=1.4, sigmoid="arctan")
    result = hj.recall(network, [[0.9, -0.2], [-1e-6, -1e-6]], Adaptive(tolerance=1e-6))
    assert result.converged.all()
    np.testing.assert_allclose(
        network.outputs(result.state), 0.572873 * np.array([[1, 1], [-1, -1]]), atol=2e-5
    )
    np.testing.assert_allclose(hj.energy(network, result.state), -0.053010, atol=1e-6)
    assert np.abs(hj.recall(network, [1e-6, 1e-6], Euler(0.1)).state).min() > 0.5


@pytest.mark.parametrize("sigmoid", CURVES)
def test_the_energy_is_finite_and_right_at_any_gain(sigmoid):
    def energy(gain):
        return hj.energy(GradedNetwork(PAIR, gain=gain, sigmoid=sigmoid), np.array([2.0, 3.0]))

    for gain in (1e6, 1e20, 3e38):
        assert energy(gain) == pytest.approx(-1, abs=1e-4)
    assert np.isfinite(jax.vmap(jax.grad(energy))(jnp.array([1e-6, 1, 1e6, 1e20]))).all()
    if sigmoid != "logistic":  # V is gain × u, so the integrals are gain × u² / 2
        assert energy(1e-6) == pytest.approx(6.5e-6, rel=1e-4)


def test_energies_of_many_states_are_right():
    network = GradedNetwork(hj.classic.hebbian([[1, -1, 1], [1, 1, -1]], scale=1))
    u = np.random.default_rng(0).normal(size=(40_000, 3)).astype(np.float32)
    v, w = np.tanh(u), np.asarray(network.wiring.matrix())
    expected = (u * v - np.log(np.cosh(u)) - v @ w * v / 2).sum(1)
    np.testing.assert_allclose(jax.jit(jax.vmap(network.energy))(u), expected, atol=1e-5)


@pytest.mark.parametrize(
    "wiring",
    [
        hj.classic.hebbian([[1, -1, 1, 1], [1, 1, -1, 1]], bias=0.3),
        hj.classic.projection([[1, -1, 1, 1], [1, 1, -1, 1]]),
        hj.SparseNetwork([0, 1, 3], [1, 2, 2], [2, -3, 1], 4, scale=0.5),
        hj.cycles.dense([2], 2),
    ],
)
def test_any_pairwise_network_gives_its_weights(wiring):
    u = np.array([0.3, -0.2, 0.1, 0.7])
    expected = np.asarray(wiring.matrix()) @ np.tanh(u) + np.asarray(wiring.bias) + 1
    np.testing.assert_allclose(GradedNetwork(wiring, 1).fields(u), expected, atol=1e-6)


@pytest.mark.slow
def test_it_is_an_associative_memory_that_the_measures_accept(tmp_path):
    patterns = hj.patterns.random(KEY, 8, 200)
    hj.save(tmp_path / "graded", GradedNetwork(hj.classic.hebbian(patterns), gain=10))
    network = hj.load(tmp_path / "graded")
    assert hj.measure.recall_rate(network, patterns, 0.15, key=KEY) == 1
    faint = hj.recall(GradedNetwork(network.wiring, gain=0.3), patterns)
    assert faint.converged.all() and np.abs(faint.state).max() < 1e-3


def test_a_gain_schedule_is_followed_and_holds_off_the_end():
    network, u = GradedNetwork(PAIR), np.array([0.5, 0.1])
    rising = Euler(0.5, gain=lambda step: jnp.where(step < 60, 0.8, 3.0))
    result = hj.recall(network, u, rising)
    assert result.converged and result.steps > 60
    for step in range(int(result.steps)):
        u = u + 0.5 * (PAIR @ np.tanh((0.8 if step < 60 else 3) * u) - u)
    np.testing.assert_allclose(result.state, u, atol=1e-3)
    assert u.min() > 0.9


@pytest.mark.slow
def test_gradients_pass_through_run_recall_and_the_steady_state():
    def ends(solve):
        return jax.jit(jax.grad(lambda i: solve(GradedNetwork(PAIR, i, gain=2.0))[0]))(0.1)

    u = 1.0
    for _ in range(200):
        u = np.tanh(2 * u) + 0.1
    expected, start = 1 / (1 - 2 / np.cosh(2 * u) ** 2), np.array([0.5, 0.2])
    for solve in (
        lambda network: hj.run(network, start, Euler(0.2), steps=100).state,
        lambda network: hj.recall(network, start, Euler(0.2)).state,
        lambda network: hj.recall(network, start, max_steps=50).state,
        lambda network: steady_state(network, [u, u], Euler(0.2)),
    ):
        assert ends(solve) == pytest.approx(expected, rel=3e-3)


def test_an_oscillator_never_converges_and_has_no_energy():
    network = GradedNetwork([[1.0, -1.0], [1.0, 1.0]], gain=3)
    assert (
        hj.recall(network, [1, 0], Euler(0.1), max_steps=300).status == hj.Status.STEP_LIMIT.value
    )
    assert np.isnan(steady_state(network, [1, 0], Euler(0.1), max_steps=300)).all()
    with pytest.raises(ValueError, match="no energy"):
        hj.energy(network, [1, 0])


@pytest.mark.slow
def test_traced_bad_values_spoil_only_their_own_lane():
    def status(gain, u):
        return hj.recall(GradedNetwork(PAIR, gain=gain), u).status

    starts = jnp.array([[1.0, 1], [1, 1], [jnp.nan, 1]])
    assert jax.vmap(status)(jnp.array([2.0, -1, 2]), starts).tolist() == [0, 3, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GradedNetwork(PAIR, gain=0), "gain must be above zero"),
        (lambda: GradedNetwork(PAIR, resistance=[1, 0]), "resistance must be above"),
        (lambda: GradedNetwork(PAIR, capacitance=[1, 1, 1]), "capacitance has shape"),
        (lambda: GradedNetwork(PAIR).potentials([1, 0]), "strictly between"),
        (lambda: hj.recall(GradedNetwork(PAIR), [np.nan, 0]), "NaN"),
        (lambda: hj.recall(GradedNetwork(PAIR), [1, 0], Euler(1, lambda step: step)), "gain"),
        (lambda: hj.recall(hj.DenseNetwork(PAIR), [1, 1], Euler(1)), "Wrap the network"),
        (lambda: hj.recall(GradedNetwork(PAIR), [1, 1], hj.Synchronous()), "±1 units"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.slow
def test_the_default_step_is_differentiated_with_the_time_constant():
    def end(capacitance, dynamics):  # u = exp(−t / RC), and by default t = RC
        leak = hj.continuous.GradedNetwork(np.zeros((2, 2)), capacitance=capacitance)
        return hj.run(leak, np.ones(2), dynamics, steps=1).state[0]

    assert jax.grad(end)(1.0, None) == pytest.approx(0, abs=1e-4)
    assert jax.grad(end)(1.0, hj.continuous.Adaptive(1.0)) == pytest.approx(np.exp(-1), abs=1e-4)


def test_a_pattern_is_stable_if_the_units_rest_with_its_signs():
    patterns = np.int8([[1, 1, 1, -1, -1, -1], [1, 1, 1, -1, -1, 1]])
    network = hj.continuous.GradedNetwork(hj.classic.hebbian(patterns[0]), gain=10)
    stable = hj.measure.stability(network, patterns, hj.continuous.Euler(0.1))
    assert stable.tolist() == [True, False]
