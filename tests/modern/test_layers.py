from unittest import mock

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import hopjax as hj
from hopjax.cli import main
from hopjax.modern import Association, Lookup, Pooling, equivalence
from tests.helpers import KEY

RNG = np.random.default_rng(0)
QUERIES, KEYS, VALUES = (RNG.normal(size=shape).astype("f") for shape in [(3, 8), (5, 6), (5, 4)])
SIZES = {"key_size": 6, "value_size": 4, "output_size": 7, "vo_size": 3, "use_query_bias": True}


@pytest.mark.slow
def test_layers_convert_to_and_from_attention_with_their_gradients():
    attention = eqx.nn.MultiheadAttention(2, 8, key=KEY, use_output_bias=True, **SIZES)
    mask = (RNG.random((2, 3, 5)) < 0.5) | (np.arange(5) == 0)

    @eqx.filter_value_and_grad
    def loss(layer):
        return jnp.sin(layer(QUERIES, KEYS, VALUES, mask=mask)).sum()

    layer = Association.from_attention(attention)
    assert eqx.tree_equal(layer.to_attention(), attention)
    for ours, theirs in zip(
        *(eqx.filter(jax.tree.leaves(loss(m)), eqx.is_array) for m in (layer, attention)),
        strict=False,
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    sharp = Association(2, 8, key=KEY, beta=3, **SIZES)
    np.testing.assert_allclose(
        *(f(QUERIES, KEYS, VALUES) for f in (sharp, sharp.to_attention())), atol=1e-5
    )
    with pytest.raises(ValueError, match="steps=1, softmax"):
        Association(2, 8, key=KEY, steps=2).to_attention()


@pytest.mark.slow
@pytest.mark.parametrize("separation", ["softmax", "sparsemax"])
def test_several_steps_iterate_among_the_keys(separation):
    layer = Association(1, 8, key=KEY, steps=3, beta=2, separation=separation, **SIZES)
    maps = layer.query_proj, layer.key_proj, layer.value_proj
    q, k, v = (jax.vmap(f)(rows) for f, rows in zip(maps, (QUERIES, KEYS, VALUES), strict=True))
    memory = hj.modern.Memory(k, 2, values=v, separation=separation)
    expected = jax.vmap(layer.output_proj)(memory.retrieve(hj.run(memory, q, steps=2).state))
    np.testing.assert_allclose(layer(QUERIES, KEYS, VALUES), expected, atol=1e-5)


def test_padding_is_ignored_whatever_it_holds():
    pooling, used = Pooling(2, 6, key=KEY), np.arange(5) < 3
    padded = np.where(used[:, None], KEYS, np.nan)
    np.testing.assert_allclose(pooling(padded, used), pooling(KEYS[2::-1]), atol=1e-6)
    value, gradient = eqx.filter_value_and_grad(lambda f: f(padded, used & False).sum())(pooling)
    assert value == 0 and all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient))
    with pytest.raises(ValueError, match="width 6 on the last axis"):
        pooling(KEYS.T)


def test_a_lookup_layer_learns_xor():
    inputs, targets = (
        np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], "f"),
        np.array([-1, 1, 1, -1], "f"),
    )
    layer, optimiser = (
        Lookup(2, 2, 8, key=KEY, qk_size=4, vo_size=4, output_size=1),
        optax.adam(0.03),
    )

    def step(loop, _):
        loss, gradient = jax.value_and_grad(lambda f: jnp.mean((f(inputs)[:, 0] - targets) ** 2))(
            loop[0]
        )
        updates, state = optimiser.update(gradient, loop[1])
        return (optax.apply_updates(loop[0], updates), state), loss

    with jax.numpy_dtype_promotion("standard"):  # as optax needs
        losses = jax.lax.scan(step, (layer, optimiser.init(layer)), length=300)[1]
    assert losses[-1] < 1e-3 < 0.5 < losses[0]


@pytest.mark.slow
def test_one_update_is_attention_and_the_controls_are_not():
    cases = hj.modern.check_attention(
        KEY, heads=[3], length=9, dtypes=["float32", "float64", "bfloat16"]
    )
    assert len(cases) == 3 * 4 * 13 and all(case.as_expected for case in cases)
    for case in cases:
        if case.hopfield not in equivalence.CONTROLS and case.dtype != "bfloat16":
            is_fine = case.dtype == "float64" and case.reference != equivalence.JAX
            assert max(case.outputs, case.gradients) <= (1e-12 if is_fine else 1e-5)


@pytest.mark.slow
def test_the_command_passes_and_can_fail(capsys):
    command = ["attention", "--heads", "2", "--dtypes", "float32", "--length", "6"]
    assert main(command) == 0
    assert capsys.readouterr().out.count("differs, as it must") == 6
    with mock.patch.object(equivalence, "_with_numpy", lambda _, *arrays: arrays[:4]):
        assert main(command) == 1
    assert capsys.readouterr().out.count("FAILED") == 2
