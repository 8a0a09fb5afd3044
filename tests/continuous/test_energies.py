"""Any energy: descent, Langevin's dynamics, structured states, and derivatives at rest."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax.continuous import Descent, EnergyNetwork, equilibrium_propagation, steady_state
from tests.helpers import KEY, assert_same, sweep

RNG = np.random.default_rng(0)
W = np.float32(RNG.normal(size=(6, 2)) / 3)
LIKE = {"image": np.zeros((2, 3)), "code": np.zeros(2)}
CUES = {name: np.float32(RNG.normal(size=(5, 4, *part.shape))) for name, part in LIKE.items()}


def coupled(weights=W):
    def energy(state):
        image, code = state["image"].ravel(), state["code"]
        return (image @ image + code @ code) / 2 - image @ weights @ jnp.tanh(code)

    return EnergyNetwork(energy, LIKE)


def test_structured_states_descend_as_a_plain_loop_does():
    network, push = coupled(), {"image": np.ones((2, 3)), "code": np.zeros(2)}
    image, code = CUES["image"].reshape(5, 4, 6).astype(float), CUES["code"].astype(float)
    energies = (image**2).sum(-1) / 2 + (code**2).sum(-1) / 2 - (image @ W * np.tanh(code)).sum(-1)
    assert_allclose(hj.energy(network, CUES), energies, atol=1e-5)
    assert_allclose(network.fields(CUES)["code"], image @ W / np.cosh(code) ** 2 - code, atol=1e-5)
    for _ in range(7):
        on_image, on_code = np.tanh(code) @ W.T - image + 1, image @ W / np.cosh(code) ** 2 - code
        image, code = image + 0.2 * on_image, code + 0.2 * on_code
    result = hj.run(network, CUES, Descent(0.2), steps=7, input=push, observe=lambda s: s["code"])
    assert_allclose(result.state["image"], image.reshape(5, 4, 2, 3), atol=1e-5)
    assert_allclose(result.trace[-1], code, atol=1e-5)
    falling = hj.run(network, CUES, steps=50, observe=lambda s: hj.energy(network, s)).trace
    assert np.diff(falling, axis=0).max() < 1e-6


def test_recall_rests_in_the_wells_under_jit_vmap_and_in_a_sweep():
    def ends(key, depth):
        wells = EnergyNetwork(lambda x: ((x**2 - depth) ** 2).sum(), [0.0, 0.0])
        result = hj.recall(wells, jax.random.uniform(key, (3, 2), minval=-1), Descent(0.02))
        return {"size": jnp.where(result.converged[:, None], abs(result.state), 0)}

    depths = np.float32([1, 4])
    assert_allclose(
        jax.jit(jax.vmap(ends, (None, 0)))(KEY, depths)["size"].mean((1, 2)), [1, 2], 1e-4
    )
    assert_allclose(sweep(ends, {"depth": depths}, trials=2)["size"].sel(depth=4), 2, 1e-4)
    assert hj.recall(EnergyNetwork(lambda x: x @ x, np.zeros(2)), [1, 2]).converged


def test_clamped_parts_and_entries_stay():
    flags = RNG.random((5, 1, 2, 3)) < 0.5
    for clamped, held in [({"image": True}, True), ({"image": flags, "code": False}, flags)]:
        ends = hj.run(coupled(), CUES, Descent(0.1, 0.5, clamped), steps=3, key=KEY).state
        assert_array_equal(ends["image"] == CUES["image"], np.broadcast_to(held, (5, 4, 2, 3)))
        assert (ends["code"] != CUES["code"]).all()


@pytest.mark.parametrize("own_keys", [False, True])
def test_langevin_samples_have_the_exact_covariance_at_a_large_step(own_keys):
    precision = np.float32([[4, 1], [1, 1]])
    network, heat = EnergyNetwork(lambda x: x @ precision @ x / 2, np.zeros(2)), Descent(0.3, 0.7)
    key = jax.random.split(KEY, 50_000) if own_keys else KEY
    first = hj.run(network, np.zeros((50_000, 2)), heat, steps=30, key=key)
    result = hj.run(network, first, heat, steps=30, key=key)
    assert_allclose(np.cov(result.state.T), 0.7 * np.linalg.inv(precision), rtol=0.04)
    assert_same(result, hj.run(network, np.zeros((50_000, 2)), heat, steps=60, key=key), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("max_steps", [3, 40, 2000])
def test_the_gradient_of_recall_follows_the_steps_taken(max_steps):
    def end(start):
        bowl = EnergyNetwork(lambda x: (x - 1) ** 2 / 2, 0.0)
        result = hj.recall(bowl, start, Descent(0.1, tolerance=1e-2), max_steps=max_steps)
        return result.state, (result.steps, result.converged)

    slope, (steps, converged) = jax.grad(end, has_aux=True)(3.0)
    assert converged == (max_steps == 2000)
    assert slope == pytest.approx(0.9 ** (int(steps) + int(converged)), rel=1e-4)


def test_the_implicit_gradient_is_that_of_the_linear_solution_and_reaches_clamped_units():
    root = RNG.normal(size=(90, 90))
    precision, weights = (
        np.float32(np.eye(90) + root @ root.T / 90),
        np.float32(RNG.normal(size=90)),
    )

    def total(drive, start):
        network = EnergyNetwork(lambda x: x @ precision @ x / 2 - drive @ x, drive)
        return steady_state(network, start, Descent(0.3, clamped=np.arange(90) < 10)) @ weights

    by_drive, by_start = jax.grad(total, (0, 1))(weights[::-1], np.ones(90, np.float32))
    pull = np.linalg.solve(precision[10:, 10:], weights[10:])
    assert_allclose(by_drive, np.r_[np.zeros(10), pull], atol=1e-4)
    assert_allclose(
        by_start, np.r_[weights[:10] - precision[:10, 10:] @ pull, np.zeros(80)], atol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["memory", "two layers"])
def test_steady_states_of_modern_networks_have_the_gradient_of_their_path(kind):
    patterns = np.float32(RNG.normal(size=(4, 5)))

    def total(patterns, settle):
        lagrangians = hj.modern.LogSumExp(0.3), hj.modern.Power(2)
        network = (
            hj.modern.Memory(patterns, 0.3)
            if kind == "memory"
            else hj.modern.TwoLayer(patterns, *lagrangians)
        )
        return jnp.sin(settle(network, jax.lax.stop_gradient(patterns[:2]))).sum()

    along_path = jax.grad(total)(patterns, lambda *start: hj.run(*start, steps=600).state)
    assert_allclose(jax.grad(total)(patterns, steady_state), along_path, atol=2e-3)


@pytest.mark.slow
def test_a_large_steady_state_needs_no_square_matrix():
    def total(drive):
        chain = EnergyNetwork(
            lambda x: (x**2 + (x - jnp.roll(x, 1)) ** 2 / 4 - drive * x).sum(), drive
        )
        return steady_state(chain, 0 * drive, Descent(0.3)).sum()

    assert_allclose(jax.grad(total)(jnp.ones(200_000)), 0.5, rtol=1e-3)


@pytest.mark.slow
def test_equilibrium_propagation_errs_as_beta_and_with_both_signs_as_its_square():
    with jax.enable_x64():
        dynamics = Descent(0.3, clamped={"image": True}, tolerance=1e-12)
        cues = {name: part[0].astype(float) for name, part in CUES.items()}

        def cost(state):
            return jnp.square(state["code"] - 1).sum(-1) / 2

        def at_rest(weights):
            return cost(steady_state(coupled(weights), cues, dynamics)).sum()

        value, exact = jax.value_and_grad(at_rest)(W.astype(float))

        @eqx.filter_jit
        @jax.value_and_grad
        def estimate(weights, beta, symmetric):
            options = {"beta": beta, "symmetric": symmetric}
            return equilibrium_propagation(coupled(weights), cues, cost, dynamics, **options)

        for symmetric, order in [(False, 1), (True, 2)]:
            found = [estimate(W.astype(float), np.array(beta), symmetric) for beta in (0.02, 0.01)]
            errors = [np.linalg.norm(slope - exact) for _, slope in found]
            assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.1)
            assert found[0][0] == pytest.approx(value)


def test_bad_input_is_refused_and_divergence_is_a_status():
    for call, message in [
        (lambda: EnergyNetwork(lambda x: x, np.zeros(2)), "one number"),
        (lambda: hj.recall(coupled(), {"image": np.zeros((3, 2)), "code": [0, 0]}), "shaped like"),
        (lambda: hj.recall(coupled(), CUES, Descent(0.1, 1.0)), "needs random numbers"),
        (lambda: hj.recall(coupled(), CUES, Descent(0.1, clamped={"x": True})), "do not broadcast"),
        (lambda: Descent(0.1, clamped=[0, 2]), "not indices"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert (hj.recall(coupled(), CUES, Descent(9.0)).status == hj.Status.INVALID.value).all()


@pytest.mark.slow
@pytest.mark.parametrize("n_cues", [1, 5000])
def test_equilibrium_propagation_is_right_for_a_mean_over_any_batch(n_cues):
    def loss(centre):
        well = EnergyNetwork(lambda x: ((x - centre) ** 2).sum() / 2, np.zeros(10))
        cost = lambda x: ((x - 0.5) ** 2).mean()  # noqa: E731
        return hj.continuous.equilibrium_propagation(well, np.zeros((n_cues, 10)), cost)

    assert jax.grad(loss)(1.0) == pytest.approx(1, abs=0.01)


def test_a_cue_that_finds_no_rest_spoils_no_other_gradient():
    def first(pull):
        well = EnergyNetwork(lambda x: (x - pull * jnp.log(x)).sum(), np.zeros(1))
        return hj.continuous.steady_state(well, [[1.0], [30.0]], max_steps=20)[0, 0]

    assert jax.grad(first)(1.0) == pytest.approx(1, abs=1e-4)


def test_a_quench_keeps_no_noise_and_cues_under_one_broadcast_key_differ():
    well, keys = EnergyNetwork(lambda x: x @ x / 2, np.zeros(5)), jax.random.split(KEY, 2)[:, None]
    warm = hj.run(well, np.zeros((2, 3, 5)), Descent(0.1, 1.0), steps=5, key=keys)
    assert len(np.unique(warm.state)) == 30
    cold = hj.run(well, warm, Descent(0.1), steps=1, key=keys)
    np.testing.assert_allclose(cold.state, 0.9 * warm.state, rtol=1e-5)


@pytest.mark.parametrize("miss", [0.0, 1e-4])
def test_equilibrium_propagation_stays_stable_as_the_cost_nears_zero(miss):
    def loss(centre):
        well = EnergyNetwork(lambda x: ((x - centre) ** 2).sum() / 2, np.zeros(1))
        return hj.continuous.equilibrium_propagation(well, np.full(1, miss), lambda x: x @ x)

    assert jax.grad(loss)(miss) == pytest.approx(2 * miss, abs=2e-4)
