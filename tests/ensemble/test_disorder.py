"""Shared disorder, trials that depend on the point, and statistics with resampled intervals."""

import jax
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax.ensemble import summarize
from tests.helpers import KEY, sweep

GRID = {"size": [1, 2], "heat": [0.5, 1.0, 2.0]}


def trial(key, size, heat):
    disorder = jax.random.normal(key)
    return {"disorder": disorder, "heated": heat * disorder, "up": disorder > -9}


def test_a_shared_parameter_sees_the_same_disorder(tmp_path):
    result = sweep(trial, GRID, trials=4, shared="heat", store=tmp_path)
    assert (result.disorder == result.disorder.sel(heat=0.5)).all()
    assert len(np.unique(result.disorder)) == 8
    with pytest.raises(ValueError, match="parameters shared"):
        sweep(trial, GRID, trials=5, store=tmp_path)
    with pytest.raises(ValueError, match="shared names"):
        sweep(trial, GRID, trials=4, shared="cold")


@pytest.mark.slow
def test_each_point_may_have_its_own_number_of_trials(tmp_path):
    full = sweep(trial, GRID, trials=6)
    sweep(trial, GRID, trials=4, store=tmp_path / "store")
    ragged = sweep(trial, GRID, trials=lambda point: 6 // point["size"], store=tmp_path / "store")
    hj.ensemble.save(tmp_path / "result.nc", ragged)
    for result in (ragged, hj.ensemble.load(tmp_path / "result.nc")):
        assert result.disorder.sel(size=2, trial=[3, 4, 5]).isnull().all()
        for name in ("heated", "up"):
            for size, count in [(1, 6), (2, 3)]:
                expected = summarize(full[name].sel(size=size).isel(trial=slice(count)))
                for found in (
                    summarize(result[name]).sel(size=size),
                    summarize(result[name].sel(size=size)),
                ):
                    for part in expected:
                        assert_allclose(*xr.broadcast(found[part], expected[part]))
    resampled = summarize(ragged, statistic=lambda r: r.disorder.max("trial"))
    assert_array_equal(resampled.high.sel(size=2), full.disorder.sel(size=2)[:, :3].max("trial"))
    assert (resampled.n_nan == 0).all() and (resampled.n_trials.sel(size=2) == 3).all()


def test_resampled_intervals_cover_a_ratio_of_means():
    draws = np.random.default_rng(0).normal([[[2]], [[4]]], size=(2, 2000, 15))
    result = xr.Dataset(
        {name: (("repeat", "trial"), d) for name, d in zip("ab", draws, strict=True)}
    )

    def ratio(r):
        return r.a.mean("trial") / r.b.mean("trial")

    summary = summarize(result, statistic=ratio)
    assert ((summary.low < 0.5) & (summary.high > 0.5)).mean() == pytest.approx(0.95, abs=0.02)
    errors = summarize(result, "sem", statistic=ratio)
    assert (errors.high - errors.value).mean() == pytest.approx(float(errors.value.std()), rel=0.1)


def test_resampling_keeps_shared_disorder_together_and_counts_nan():
    heated = sweep(trial, GRID, trials=9, shared="heat").heated.copy()
    heated.loc[{"size": 2, "heat": 1.0, "trial": 3}] = np.nan
    summary = summarize(
        heated, statistic=lambda h: h.sel(heat=2).std("trial") / h.sel(heat=1).std("trial")
    )
    assert_allclose([summary.low, summary.high], [[2, np.nan]] * 2, rtol=1e-5)
    assert_array_equal(summary.n_nan, [0, 1])
    with pytest.raises(TypeError, match="no trials"):
        summarize(heated, statistic=abs)


def test_a_trial_may_import_a_library_that_moves_numpys_generator():
    imported = []

    def importing(key, size, heat):
        if not imported:
            imported.append(np.random.random())
        return trial(key, size, heat)

    assert sweep(importing, GRID, trials=1).equals(sweep(trial, GRID, trials=1))


def test_uneven_trials_survive_a_store_and_a_mean_and_no_statistic_counts_the_rest(tmp_path):
    def trial(key, heat, size):
        return {"x": jax.random.normal(key)}

    grid, counts = {"heat": [1.0, 2.0], "size": [4, 8]}, lambda point: 80 // point["size"]
    result = hj.ensemble.sweep(trial, grid, trials=counts, key=KEY, store=tmp_path)
    for values in (result.x, hj.ensemble.load(tmp_path).x):
        summary = hj.ensemble.summarize(values.mean("heat", skipna=False))
        assert summary.n_trials.values.tolist() == [20, 10] and summary["mean"].notnull().all()
    with pytest.raises(ValueError, match="counts those"):
        hj.ensemble.summarize(result.x, statistic=lambda x: (x > 0).mean("trial"))


def test_a_statistic_may_interpolate_and_ignores_nan_in_outputs_that_it_does_not_read():
    values = xr.DataArray([[1.0, 3.0], [5.0, 7.0]], {"heat": [1, 2], "trial": [0, 1]})
    result = xr.Dataset({"x": values, "unread": values.where(values.trial > 0)})
    halfway = hj.ensemble.summarize(
        result, statistic=lambda r: r.x.mean("trial").interp(heat=[1.5])
    )
    assert halfway.value.item() == 4 and halfway.n_nan.item() == 0
    read = hj.ensemble.summarize(result, statistic=lambda r: r.unread.mean("trial"))
    assert read.value.isnull().all()
