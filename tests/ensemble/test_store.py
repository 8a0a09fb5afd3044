import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import hopjax as hj
from hopjax.ensemble.store import Store
from hopjax.ensemble.workers import Workers
from tests.helpers import draws, sweep

RELEASED = Path(__file__).parent.parent / "saved"
GRID = {"x": [1, 2]}


@pytest.fixture
def computed(monkeypatch):
    """The sizes of the chunks that have been run."""
    sizes, run = [], Workers.run

    def counting(self, tasks):
        sizes.append(len(tasks.trials))
        return run(self, tasks)

    monkeypatch.setattr(Workers, "run", counting)
    return sizes


def contents(store):
    return {path.name: path.read_bytes() for path in store.glob("chunk-*")}


def test_more_trials_and_points_reuse_what_is_done(tmp_path, computed):
    sweep(draws, GRID, trials=5, store=tmp_path)
    computed.clear()
    grown = sweep(draws, {"x": [3, 2, 1]}, trials=8, store=tmp_path)
    shrunk = sweep(draws, {"x": [2]}, trials=2, store=tmp_path)
    assert sum(computed) == 1 + 3 * 8 - 2 * 5  # one stored trial is rerun
    assert grown.identical(sweep(draws, {"x": [3, 2, 1]}, trials=8))
    assert shrunk.identical(grown.sel(x=[2], trial=[0, 1]))
    assert hj.ensemble.load(tmp_path).identical(grown.sortby("x"))


SLOW = """
import sys, jax, hopjax as hj

def trial(key, count):
    patterns = hj.patterns.random(key, 30, 100)
    network = hj.classic.hebbian(patterns, count=count)
    return {"steps": hj.recall(network, patterns, key=jax.random.fold_in(key, 1)).steps}

def run(store):
    options = {"trials": 300, "key": jax.random.key(1), "chunk_size": 4, "progress": False}
    return hj.ensemble.sweep(trial, {"count": [10, 30]}, store=store, **options)

if __name__ == "__main__":
    run(sys.argv[1])
"""


@pytest.mark.slow
def test_a_killed_run_continues_to_the_same_result(tmp_path, computed):
    script = {"__name__": "script"}
    exec(SLOW, script)
    with subprocess.Popen([sys.executable, "-c", SLOW, tmp_path]) as other:
        try:
            while len(contents(tmp_path)) < 3 and other.poll() is None:
                time.sleep(0.005)
            other.send_signal(signal.SIGSTOP)
            with pytest.raises(ValueError, match="Another run is using the store"):
                sweep(draws, GRID, trials=1, store=tmp_path)
        finally:
            other.kill()
    kept = sum(len(chunk.trial) for chunk in Store(tmp_path).chunks())
    assert 0 < kept < 600
    with jax.numpy_dtype_promotion("standard"):
        resumed = script["run"](tmp_path)
        assert sum(computed) == 1 + 600 - kept
        assert resumed.identical(script["run"](None))


def scaled(factor=2.0, table=(1, 2, 3), inner=1.0, operation=jnp.add):
    hidden = np.full(4000, 1.0, np.float32)
    hidden[2000] = inner
    helper = jax.jit(lambda key: jax.random.choice(key, hidden))

    def trial(key, x, n):
        return {
            "y": operation(factor * x, helper(key)),
            "z": jnp.asarray(np.array(table))[:n].sum(),
        }

    return trial


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trial", "options", "message"),
    [
        (scaled(factor=2.5), {}, "different trial function"),
        (scaled(table=(1, 2, 4)), {}, "different trial function"),
        (scaled(inner=2.0), {}, "different trial function"),
        (scaled(operation=jnp.subtract), {}, "different trial function"),
        (scaled(), {"key": jax.random.key(1)}, "different key"),
        (scaled(), {"static": ["n", "x"]}, "different parameters"),
    ],
)
def test_a_store_of_another_computation_is_refused(trial, options, message, tmp_path):
    settings = {"trials": 2, "store": tmp_path, "static": "n"}
    sweep(scaled(), {"x": [0.5], "n": [1]}, **settings)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        sweep(trial, {"x": [0.5], "n": [2]}, **settings | options)
    assert contents(tmp_path) == before
    sweep(scaled(), {"x": [0.5], "n": [1, 2]}, **settings)


def test_using_another_parameter_is_another_computation(tmp_path):
    options = {"grid": {"a": [1.0], "b": [2.0]}, "trials": 2, "store": tmp_path}
    sweep(lambda key, a, b: {"y": jax.jit(lambda x: jnp.sin(x))(a)}, **options)

    @jax.jit
    def renamed(x):
        return jnp.sin(x)

    sweep(lambda key, a, b: {"y": renamed(a)}, **options)
    with pytest.raises(ValueError, match="different trial function"):
        sweep(lambda key, a, b: {"y": renamed(b)}, **options)


def test_a_damaged_chunk_alone_is_run_again(tmp_path, computed):
    whole = sweep(draws, GRID, trials=6, store=tmp_path, chunk_size=4)
    victim = next(tmp_path.glob("chunk-*"))
    victim.write_bytes(victim.read_bytes()[:-40])
    computed.clear()
    with pytest.warns(UserWarning, match=f"{victim.name} is damaged"):
        assert sweep(draws, GRID, trials=6, store=tmp_path).identical(whole)
    assert sum(computed) == 1 + 4
    assert victim.with_suffix(".damaged").exists()


def test_a_trial_that_raises_loses_no_finished_work(tmp_path, computed):
    def trial(key, x):
        return draws(key, 6 // x)

    sweep(trial, GRID, trials=3, store=tmp_path, static="x")
    with pytest.raises(ZeroDivisionError, match=r"at \{'x': 0\}"):
        sweep(trial, {"x": [1, 2, 0]}, trials=3, store=tmp_path, static="x")
    sweep(trial, GRID, trials=3, store=tmp_path, static="x")
    assert sum(computed) == 6


def test_a_failure_part_way_keeps_earlier_chunks_and_frees_the_store(tmp_path, monkeypatch):
    add = Store.add

    def add_one(self, chunk):
        add(self, chunk)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "add", add_one)
        sweep(draws, GRID, trials=4, store=tmp_path, chunk_size=3)
    with pytest.warns(UserWarning, match="NaN in [1-3] of"):
        assert hj.ensemble.load(tmp_path).bits.notnull().sum() in (1, 3)
    assert sweep(draws, GRID, trials=4, store=tmp_path).identical(sweep(draws, GRID, trials=4))


def test_a_newer_store_is_refused_untouched(tmp_path):
    np.savez(
        tmp_path / "chunk-1.npz", header=json.dumps({"format": "hopjax sweep chunk", "version": 2})
    )
    with pytest.raises(ValueError, match="newer hopjax"):
        sweep(draws, GRID, trials=1, store=tmp_path)
    assert list(contents(tmp_path)) == ["chunk-1.npz"]


def test_a_result_comes_back_as_it_was_or_not_at_all(tmp_path):
    def trial(key, word, flag):
        return {"noise": jax.random.normal(key, (500,)), "flag_again": flag, "spin": np.int8(-1)}

    result = sweep(trial, {"word": ["±1", "b"], "flag": [False, True]}, trials=9)
    hj.ensemble.save(path := tmp_path / "result.nc", result)
    xr.testing.assert_identical(hj.ensemble.load(path), result)
    whole = path.read_bytes()
    place = whole.index(result.noise.values[0, 0, 0, :2].tobytes())
    for damaged in (whole[:-100], whole[:place] + b"\0\0" + whole[place + 2 :]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            hj.ensemble.load(path)


@pytest.mark.parametrize("name", ["store-1", "result-1.nc"])
def test_files_of_format_version_one_open(name):
    result = hj.ensemble.load(RELEASED / name)
    assert result.twice.values.tolist() == [[2, 2, 2], [4, 4, 4]]
    assert result.bits.equals(sweep(draws, GRID, trials=3).bits)
