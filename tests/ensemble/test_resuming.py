"""A store takes more trials only from the computation that made it."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hopjax as hj
from hopjax.ensemble.store import Store
from tests.helpers import draws, sweep

GRID = {"x": [1.0, 2.0]}


@pytest.mark.parametrize("trials", [3, 5])
def test_changed_python_behind_a_callback_is_noticed(trials, tmp_path):
    def trial(key, x):
        outside = lambda x: np.float32(offset * (np.asarray(x) > 1))  # noqa: E731
        return {"y": jax.pure_callback(outside, jax.typeof(x), x, vmap_method="sequential")}

    offset = 1
    sweep(trial, GRID, trials=2, store=tmp_path)
    sweep(trial, GRID, trials=3, store=tmp_path)
    offset = 2
    with pytest.raises(ValueError, match=r"gave y = 1\.0 .* now gives 2\.0"):
        sweep(trial, GRID, trials=trials, store=tmp_path)
    assert hj.ensemble.load(tmp_path).sizes["trial"] == 3


def test_a_stored_trial_is_rerun_even_where_the_programs_match(tmp_path):
    sweep(draws, GRID, trials=1, store=tmp_path / "honest")
    (tmp_path / "other").mkdir()
    for chunk in Store(tmp_path / "honest").chunks():
        Store(tmp_path / "other").add(
            chunk._replace(outputs=chunk.outputs | {"bits": chunk.outputs["bits"] + 1})
        )
    with pytest.raises(ValueError, match="now gives"):
        sweep(draws, GRID, trials=2, store=tmp_path / "other")


@pytest.mark.slow
def test_after_an_upgrade_a_store_goes_on_only_if_asked_and_if_its_sample_agrees(
    tmp_path, monkeypatch
):
    def recompiled(key, x):
        return draws(key, x) | {"twice": x + x}

    def changed(key, x):
        return draws(key, x) | {"twice": jnp.where(x > 1, 0, 2 * x)}

    sweep(draws, GRID, trials=40, store=tmp_path)
    monkeypatch.setattr("hopjax.ensemble.job.version", lambda package: "99")
    with pytest.raises(ValueError, match=r"other versions.*upgrade_store=True"):
        sweep(recompiled, GRID, trials=41, store=tmp_path)
    with pytest.raises(ValueError, match="now gives"):
        sweep(changed, GRID, trials=41, store=tmp_path, upgrade_store=True)
    sweep(recompiled, GRID, trials=41, store=tmp_path, upgrade_store=True)
    assert sweep(recompiled, GRID, trials=42, store=tmp_path).equals(sweep(draws, GRID, trials=42))


@pytest.mark.parametrize("static", [(), "x"])
@pytest.mark.parametrize("grids", [([0.5, 1.0], [0, 1]), ([0, 1], [0.5, 1.0])])
def test_integers_and_floats_share_a_store(grids, static, tmp_path):
    for values in grids:
        sweep(
            lambda key, x: {"y": 3 * x + 0 * x},
            {"x": values},
            trials=2,
            store=tmp_path,
            static=static,
        )
    assert hj.ensemble.load(tmp_path).y.mean("trial").values.tolist() == [0, 1.5, 3]


@pytest.mark.parametrize(
    "draw",
    [
        np.random.rand,
        random.random,
        lambda: np.random.default_rng().random(),
        lambda: np.random.rand() < 2,
    ],
)
def test_random_numbers_from_outside_jax_are_refused(draw):
    with pytest.raises(ValueError, match="outside JAX"):
        sweep(lambda key, x: {"y": draw()}, GRID, trials=2)


@pytest.mark.parametrize("impl", ["rbg", "unsafe_rbg"])
def test_any_kind_of_key_gives_results_that_do_not_depend_on_the_cut(impl):
    options = {"trials": 9, "key": jax.random.key(3, impl=impl)}
    whole = sweep(draws, GRID, **options)
    assert sweep(draws, {"x": [2.0]}, chunk_size=2, **options).equals(whole.sel(x=[2.0]))
    assert len(np.unique(whole.bits)) == 18


def test_a_label_is_found_with_or_without_its_rounding_error(tmp_path):
    values = np.linspace(-1, 1, 21)
    hj.ensemble.save(tmp_path / "r.nc", result := sweep(draws, {"x": values}, trials=2))
    for twice in (result.twice, hj.ensemble.load(tmp_path / "r.nc").twice.mean("trial")):
        assert twice.sel(x=0.3).x == twice.sel(x=values[13]).x == values[13] != 0.3
        assert twice.sel(x=[0.1, -0.7]).x.values.tolist() == values[[11, 3]].tolist()
        with pytest.raises(KeyError):
            twice.sel(x=0.3000001)


def test_a_refusal_names_the_lock(tmp_path):
    holder = Store(tmp_path)
    holder.claim()
    with pytest.raises(ValueError, match=r"delete .*lock"):
        sweep(draws, GRID, trials=1, store=tmp_path)
