import re
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy import stats

import hopjax as hj
from hopjax.core.backend.closures import Closure
from hopjax.ensemble.workers import Tasks, Workers, _run_on_devices
from tests.helpers import KEY, draws, python, sweep


def test_each_result_sits_under_its_own_labels(capsys):
    def trial(key, n, gain, word):
        return {"total": gain * jnp.ones(n).sum(), "pair": jnp.array([n, len(word)])}

    grid = {"gain": [0.5, 2], "n": [3, 1, 2], "word": ["a", "bcd"]}
    options = {"static": "n", "dims": {"pair": ["part"]}}
    result = hj.ensemble.sweep(trial, grid, trials=4, key=jax.random.key(7), **options)
    assert dict(result.pair.sizes) == {"gain": 2, "n": 3, "word": 2, "trial": 4, "part": 2}
    assert (result.total == result.gain * result.n).all()
    assert (result.pair.sel(n=1, word="bcd") == [1, 3]).all()
    assert (result.attrs["seed"], result.attrs["jax_version"]) == (7, jax.__version__)
    assert result.attrs["hopjax_version"] == hj.__version__
    assert jax.devices()[0].device_kind in result.attrs["device"]
    assert "48/48" in capsys.readouterr().err


def test_every_trial_has_its_own_uniform_stream():
    bits = sweep(draws, {"x": np.arange(10)}, trials=300).bits.values.ravel()
    assert len(set(bits)) == len(bits)
    assert stats.kstest(bits / 2**32, "uniform").pvalue > 1e-4


@pytest.mark.parametrize(
    "options", [{"chunk_size": 1}, {"chunk_size": 7}, {"memory": 1}, {"static": "x"}]
)
def test_streams_do_not_depend_on_how_the_work_is_cut(options):
    grid = {"x": [1, 2, 3]}
    assert sweep(draws, grid, trials=11, **options).equals(sweep(draws, grid, trials=11))


def test_streams_do_not_depend_on_the_rest_of_the_grid():
    def trial(key, x, y):
        return draws(key, x)

    small = sweep(trial, {"x": [0.1 + 0.2], "y": np.float32([0.1])}, trials=3).bits
    large = sweep(trial, {"y": [5, 0.1], "x": [0.2, 0.3]}, trials=5).bits
    assert_array_equal(small[0, 0], large[1, 1, :3])


@pytest.mark.slow
def test_a_trial_that_simulates_equals_a_direct_call():
    def simulate(key, count):
        k1, k2 = jax.random.split(key)
        patterns = hj.patterns.random(k1, 12, 50)
        return hj.recall(hj.classic.hebbian(patterns, count=count), patterns[0], key=k2).state

    def trial(key, count):
        return {"state": simulate(key, count), "key": jax.random.key_data(key)}

    result = sweep(trial, {"count": [3, 12]}, trials=3)
    for place in np.ndindex(2, 3):
        key = jax.random.wrap_key_data(result["key"].values[place])
        assert_array_equal(result.state[place], simulate(key, [3, 12][place[0]]))


@pytest.mark.slow
def test_a_sweep_over_load_compiles_once_for_each_size(compilations):
    def capacity(sizes, loads):
        options = {"trials": 3, "key": KEY, "progress": False}
        compilations.clear()
        hj.measure.capacity(hj.classic.hebbian, sizes, loads, **options)
        return len(compilations)

    capacity([30], [0.1, 0.2])
    assert capacity([40, 50], [0.05, 0.1, 0.15, 0.2]) == 2
    assert capacity([40, 50], [0.07, 0.2]) == 0


def test_batches_keep_within_the_memory_budget():
    trial = Closure(lambda key, point: {"x": jax.random.normal(key, (1000,)).sum()}, KEY, {})
    roomy, tight = (
        Workers.for_job(trial, KEY, 10**6, memory, jax.devices()) for memory in (10**9, 10**5)
    )
    assert roomy.width > 16
    assert tight.smallest_chunk * 4000 <= 10**5


def test_host_memory_follows_the_results():
    sweep(draws, {"x": [1, 2]}, trials=1000)
    tracemalloc.start()
    result = sweep(draws, {"x": [1, 2]}, trials=1_000_000, chunk_size=20_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * result.nbytes + 20e6


@pytest.mark.parametrize(
    "use",
    [
        lambda key, n: jnp.zeros(n),
        lambda key, n: hj.patterns.random(key, 2, n),
        lambda key, n: jnp.ones(9)[:n],
        lambda key, n: jnp.ones(1) if n > 2 else jnp.zeros(1),
    ],
)
def test_a_traced_shape_is_named(use):
    with pytest.raises(TypeError, match=r"uses \['n'\] as a shape.*static=\['n'\]"):
        sweep(lambda key, x, n: {"y": use(key, n).sum()}, {"x": [0.5], "n": [3, 4]}, trials=1)


@pytest.mark.parametrize(
    ("trial", "grid", "options", "message"),
    [
        (draws, {}, {}, "grid is empty"),
        (draws, {"x": []}, {}, "x has no values"),
        (draws, {"x": [1, 1.0]}, {}, "repeat"),
        (draws, {"x": [np.nan]}, {}, "NaN"),
        (draws, {"x": [print]}, {}, "list their names"),
        (draws, {"x": [2**40]}, {}, "32 bits"),
        (draws, {"trial": [1]}, {}, "cannot name"),
        (draws, {"y": [1]}, {}, "unexpected keyword argument 'y'"),
        (draws, {"x": [1]}, {"static": ["n"]}, "static names"),
        (draws, {"x": [1]}, {"trials": 0}, "trials must be from 1"),
        (draws, {"x": [1]}, {"dims": {"bits": ["cue"]}}, "do not fit"),
        (draws, {"x": np.arange(9999)}, {"trials": 10**9}, "GB.*Return less"),
        (lambda key, x: x, {"x": [1]}, {}, "must return a dict"),
        (lambda key, x: {"x": x}, {"x": [1]}, {}, "name of an axis"),
        (lambda key, x: {"y": jnp.ones(x)}, {"x": [1, 2]}, {"static": "x"}, "changes shape"),
    ],
)
def test_a_bad_call_names_its_cause(trial, grid, options, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        sweep(trial, grid, **{"trials": 2} | options)


def test_nan_trials_are_counted_and_never_dropped():
    def trial(key, x):
        return {"y": jnp.sqrt(jax.random.uniform(key) - x)}

    with pytest.warns(UserWarning, match="y is NaN in [0-9]+ of 200 trials"):
        result = sweep(trial, {"x": [0.0, 0.5]}, trials=100)
    summary, failed = hj.ensemble.summarize(result.y), np.isnan(result.y.values).sum()
    assert summary.n_nan.values.tolist() == [0, failed] == [0, result.y.attrs["nan_trials"]]
    for part in ("mean", "low", "high"):
        assert summary[part].isnull().values.tolist() == [False, True]


def test_intervals_are_students_or_stay_within_the_limits_of_a_rate():
    values = np.random.default_rng(0).normal(3, 2, 12)
    summary = hj.ensemble.summarize(xr.DataArray(values, dims="trial"))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (summary.low.item(), summary.high.item()) == pytest.approx(expected)
    certain = hj.ensemble.summarize(xr.DataArray(np.ones(20, bool), dims="trial"))
    assert 0.8 < certain.low < 0.86 and certain.high == pytest.approx(1)


def test_intervals_cover_the_truth_when_cues_share_a_network():
    rng = np.random.default_rng(0)
    rates = rng.binomial(32, rng.beta(2, 0.5, (4000, 20))) / 32
    summary = hj.ensemble.summarize(xr.DataArray(rates, dims=["study", "trial"]), "wilson")
    assert 0.93 < ((summary.low < 0.8) & (summary.high > 0.8)).mean() < 0.98


@pytest.mark.slow
def test_peak_memory_follows_the_result_when_trials_return_much():
    output = python(
        """
import resource, jax, hopjax as hj
def peak(size):
    trial = lambda key, x: {"y": jax.random.normal(key, (size,))}
    hj.ensemble.sweep(trial, {"x": [1]}, trials=4, key=jax.random.key(0), progress=False)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(-peak(10) + peak(100_000))
"""
    )
    assert int(output) < 100_000  # kB


def test_an_accelerator_starts_with_small_chunks_and_widens_its_batches(monkeypatch):
    class Accelerator:
        platform, device_kind = "gpu", "mock"

    chunks, run = [], Workers.run

    def counting(self, tasks):
        chunks.append((self.width, self.largest_chunk))
        return run(self, tasks)

    expected = sweep(draws, {"x": [1]}, trials=100_000)
    monkeypatch.setattr(Workers, "run", counting)
    monkeypatch.setattr(jax, "devices", lambda backend=None: [Accelerator])
    assert sweep(draws, {"x": [1]}, trials=100_000).equals(expected)
    assert chunks[0][0] == 256 and max(slots for _, slots in chunks) < 200_000
    sweep(draws, {"x": [1]}, trials=2_000_000)
    assert chunks[-1][0] > 256


def test_devices_never_wait_for_each_other():
    trial, mesh = (
        Closure(draws, KEY, np.float32(1)),
        jax.sharding.Mesh(jax.devices()[:1], "workers"),
    )
    tasks = Tasks(
        np.zeros((1, 1, 1, 2), np.uint32),
        np.zeros((1, 1, 1), np.int32),
        np.ones((1, 1, 1), np.float32),
    )
    program = str(jax.make_jaxpr(lambda: _run_on_devices(mesh, trial, KEY, tasks, np.int32([1])))())
    assert "shard_map" in program and not re.search("all_gather|psum|all_to_all", program)
