import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import hopjax as hj
from hopjax.modern import Kind, Memory, streaming
from tests.helpers import python

SCORES, SEPARATIONS = ["dot", "cosine", "distance"], ["softmax", "entmax", "sparsemax"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def reference(x, q, beta, score="dot", separation="softmax"):
    """The weights, the update and the energy of one query, by a root finder in float64."""
    x, q = np.float64(x), np.float64(q)
    scores = {"dot": x @ q, "cosine": unit(x) @ unit(q), "distance": -((x - q) ** 2).sum(1) / 2}
    z, uniform = beta * scores[score], np.full(len(x), 1 / len(x))
    if separation == "softmax":
        p, entropy = special.softmax(z), lambda p: special.entr(p).sum()
    else:
        a = 0.5 if separation == "entmax" else 1
        shares = lambda tau: np.maximum(a * (z - z.max()) - tau, 0) ** (1 / a)  # noqa: E731
        p = shares(optimize.brentq(lambda tau: shares(tau).sum() - 1, -1.1, 0))
        entropy = lambda p: (1 - (p ** (1 + a)).sum()) / (a * (1 + a))  # noqa: E731
    constant = {"dot": (q @ q + (x**2).sum(1).max()) / 2, "cosine": 1, "distance": 0}[score]
    update = p @ unit(x) * (p @ np.linalg.norm(x, axis=1)) if score == "cosine" else p @ x
    return p, update, constant - (p @ z + entropy(p) - entropy(uniform)) / beta


def test_two_memories():
    memory = Memory(np.eye(2), 1)
    assert hj.energy(memory, [1, 0]) == pytest.approx(0.379886, abs=1e-6)
    for beta, end, kind in [
        (1, [0.5, 0.5], Kind.GLOBAL_MEAN),
        (8, [0.99966, 0.00034], Kind.PATTERN),
    ]:
        result = hj.recall(Memory(np.eye(2), beta), [1, 0])
        assert result.converged
        np.testing.assert_allclose(result.state, end, atol=1e-5)
        assert hj.modern.classify(Memory(np.eye(2), beta), result.state).kind == kind.value


@pytest.mark.parametrize("separation", SEPARATIONS)
@pytest.mark.parametrize("score", SCORES)
def test_weights_updates_and_energies_follow_the_formulas(score, separation):
    x, q, values, mask = normal(9, 4), normal(3, 4, seed=1), normal(9, 2), np.arange(9) != 2
    padded = np.where(mask[:, None], x, np.nan)
    for beta in (1e-5, 0.7, 30):
        memory = Memory(padded, beta, mask, values=values, score=score, separation=separation)
        p, updates, energies = zip(
            *(reference(x[mask], row, beta, score, separation) for row in q), strict=True
        )
        np.testing.assert_allclose(memory.weights(q)[:, mask], p, atol=3e-5)
        np.testing.assert_allclose(hj.run(memory, q, steps=1).state, updates, atol=5e-5)
        np.testing.assert_allclose(memory.retrieve(q), p @ values[mask], atol=5e-5)
        np.testing.assert_allclose(hj.energy(memory, q), energies, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("separation", SEPARATIONS)
@pytest.mark.parametrize("score", SCORES)
@given(seed=st.integers(0, 10**6), log_beta=st.floats(-3, 3))
def test_the_energy_never_rises(score, separation, seed, log_beta):
    memory = Memory(normal(12, 5, seed=seed), 10**log_beta, score=score, separation=separation)
    cues = 2 * normal(6, 5, seed=seed + 1)
    path = hj.run(memory, cues, steps=5, observe=lambda states: states).trace
    assert np.diff(hj.energy(memory, np.concatenate([cues[None], path])), axis=0).max() < 2e-5


@given(seed=st.integers(0, 10**6), beta=st.floats(0.05, 3), noise=st.floats(0, 0.1))
def test_one_update_stays_within_the_bound(seed, beta, noise):
    x = 4 * unit(normal(10, 30, seed=seed))
    memory, queries = Memory(x, beta), x + noise * normal(10, 30, seed=seed + 1)
    gram = x @ x.T
    leads = gram.diagonal() - np.where(np.eye(10), -np.inf, gram).max(1)
    formula = 2 * 9 * 4 * np.exp(-beta * (leads - 8 * np.linalg.norm(queries - x, axis=1)))
    np.testing.assert_allclose(hj.modern.separation(memory), leads, atol=1e-4)
    np.testing.assert_allclose(hj.modern.error_bound(memory, queries), formula, rtol=1e-3)
    assert (np.linalg.norm(memory.retrieve(queries) - x, axis=1) <= formula + 2e-6).all()


def test_fixed_points_are_classified():
    x = np.array([[5, 0.5], [5, -0.5], [-5, 0.5], [-5, -0.5]])
    ends = [
        hj.modern.classify(m := Memory(x, beta), hj.recall(m, x[1]).state) for beta in (40, 1, 0.01)
    ]
    assert [(int(end.kind), int(end.size)) for end in ends] == [(0, 1), (1, 2), (2, 4)]
    assert ends[0].pattern == 1


@pytest.mark.slow
@pytest.mark.parametrize("separation", SEPARATIONS)
def test_chunks_change_neither_outputs_nor_gradients(separation, monkeypatch):
    x, q, mask = normal(23, 3), normal(7, 3, seed=1), np.arange(23) > 8

    def loss(x, q, beta):
        memory = Memory(x, beta, mask, separation=separation)
        return jnp.sin(hj.run(memory, q, steps=2).state).sum() + hj.energy(memory, q).sum()

    with jax.enable_x64():
        point = np.float64(x), np.float64(q), 1.3
        whole = jax.value_and_grad(loss, (0, 1, 2))(*point)
        nudged = [loss(point[0] + step, point[1] - step, 1.3 + step) for step in (1e-6, -1e-6)]
        slope = whole[1][0].sum() - whole[1][1].sum() + whole[1][2]
        assert (nudged[0] - nudged[1]) / 2e-6 == pytest.approx(float(slope), rel=1e-5)
        for name, size in {"_ROW_BLOCK": 50, "_QUERY_TILE": 3, "_TILE": 12}.items():
            monkeypatch.setattr(streaming, name, size)
        jax.clear_caches()
        chunked = jax.value_and_grad(loss, (0, 1, 2))(*point)
    jax.clear_caches()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-10), whole, chunked)


@pytest.mark.parametrize("separation", SEPARATIONS)
def test_all_masked_gives_zero_and_extremes_stay_finite(separation):
    @jax.jit
    @jax.value_and_grad
    def size(parts, mask):
        memory = Memory(*parts[:2], mask, separation=separation)
        return jnp.square(memory.retrieve(parts[2])).sum() + 0 * hj.energy(memory, parts[2]).sum()

    x, q = normal(5, 3), normal(2, 3, seed=1)
    value, gradients = size((x * np.nan, 1.0, q), np.zeros(5, bool))
    assert value == 0 and not any(np.any(part) for part in gradients)
    for parts in (x, 1e6, q), (1e4 * x, 1e6, 1e4 * q):
        value, gradients = size(parts, np.ones(5, bool))
        assert value == pytest.approx(np.square(parts[0][(q @ x.T).argmax(1)]).sum())
        assert all(np.isfinite(part).all() for part in gradients)


def test_batches_of_memories_and_of_masks():
    x, q, mask = normal(2, 5, 7), normal(2, 3, 7, seed=1), np.tri(3, 5, dtype=bool)
    expected = np.array([[reference(x[b], row, 1)[1] for row in q[b]] for b in range(2)])
    np.testing.assert_allclose(hj.run(Memory(x, 1), q, steps=1).state, expected, atol=1e-5)
    assert hj.recall(Memory(x[0], 1), q).state.shape == (2, 3, 7)
    masked = [reference(x[0, row], query, 1)[1] for row, query in zip(mask, q[0], strict=True)]
    np.testing.assert_allclose(Memory(x[0], 1, mask).retrieve(q[0]), masked, atol=1e-5)


def test_raw_digits_need_distance_or_cosine_scores():
    digits = pytest.importorskip("sklearn.datasets").load_digits().data[:100]
    for score, matches in {"dot": 41, "distance": 100, "cosine": 100}.items():
        best = Memory(digits, 1, score=score).weights(digits).argmax(1)
        assert (best == np.arange(100)).sum() == matches
    far = Memory(digits + 1e5, 1, score="distance")
    np.testing.assert_allclose(far.retrieve(digits + 1e5), digits + 1e5, atol=0.01, rtol=0)


def test_adding_patterns_saving_and_traced_faults(tmp_path):
    x = normal(5, 3)
    hj.save(tmp_path / "m", hj.add_patterns(Memory(x[:3], 2, score="cosine"), x[3:]))
    expected = Memory(x, 2, score="cosine").retrieve(x)
    np.testing.assert_array_equal(hj.load(tmp_path / "m").retrieve(x), expected)
    status = jax.vmap(lambda beta, shift: hj.recall(Memory(x + shift, beta), x[0]).status)
    assert status(jnp.array([2.0, -1, 2]), jnp.array([0, 0, jnp.nan])).tolist() == [0, 3, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: hj.run(Memory(normal(5, 7), 1), normal(2, 7, 3), steps=1),
            "last axis.*transposed",
        ),
        (lambda: hj.run(Memory(normal(2, 5, 7), 1), normal(3, 2, 7), steps=1), "first axes"),
        (lambda: Memory(normal(5, 7), 1).fields(normal(3)), "width, 7"),
        (lambda: Memory(normal(5, 7), 0), "beta must be above zero"),
        (lambda: Memory([[1, np.nan]], 1), "patterns holds NaN"),
        (lambda: hj.energy(Memory([[1, 2]], 1), [np.inf, 0]), "NaN or infinity"),
        (lambda: Memory(np.zeros((0, 7)), 1), "empty"),
        (lambda: Memory(normal(5, 7), 1, np.ones(7, bool)), "each of the 5 patterns"),
        (lambda: Memory(normal(5, 7), 1, values=normal(7, 5)), "values must have shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_patterns", "call"), [(10**6, "update(x)"), (300_001, "jax.grad(update)(x)")]
)
def test_many_memories_need_little_room(n_patterns, call):
    script = f"""
import jax, numpy as np, hopjax as hj
from benchmarks.timing import peak_memory
x = np.random.default_rng(0).standard_normal(({n_patterns}, 64), np.float32)
queries = x[:1024]
update = lambda x: hj.run(hj.modern.Memory(x, 0.125), queries, steps=1).state.sum()
assert np.isfinite({call}).all()
print(peak_memory())"""
    assert int(python(script)) < 1.5e9


def test_keys_cannot_add_axes_in_front_of_a_batch_of_memories():
    memory = hj.modern.Memory(np.ones((2, 5, 7)), 1.0)
    with pytest.raises(ValueError, match="batch of memories"):
        hj.run(memory, np.ones((2, 7)), steps=1, key=jax.random.split(jax.random.key(0), (3, 1)))
