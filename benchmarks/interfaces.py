"""Each feature as a plain call, under `jit` and `vmap`, and in a sweep. Times are in ms."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import hopjax as hj
from benchmarks.features import FEATURES
from benchmarks.timing import Row, best_times, first_call

_LANES = 4


def milliseconds(call: Callable[[], Any]) -> float:
    """The best time of a call, once it has compiled."""
    jax.block_until_ready(call())
    return 1e3 * best_times(call, rounds=3, pause=0)[0]


def in_a_sweep(use: Callable[..., Any], inputs: tuple[Any, ...], key: jax.Array) -> float:
    """The time that each further trial adds."""

    def trial(key: jax.Array, unused: Any) -> dict[str, jax.Array]:
        # A shift that is nearly always zero keeps XLA from doing the work once for all trials.
        *rest, last = inputs
        shift = (jax.random.bits(key) == 0).astype(int)
        last = jax.numpy.roll(last, shift, 0) if isinstance(last, jax.Array) else last
        return {"total": use(key, *rest, last).astype(float).sum()}

    def seconds(trials: int) -> float:
        start = time.perf_counter()
        hj.ensemble.sweep(trial, {"unused": 0}, trials=trials, key=key, progress=False)
        return time.perf_counter() - start

    _, few, more = map(seconds, (_LANES, _LANES, 5 * _LANES))
    return 1e3 * max(more - few, 0) / (4 * _LANES)


def measure(name: str, seed: int, peers: bool) -> Row:
    """One row of the table."""
    feature, key = FEATURES[name], jax.random.key(seed)
    small, middle, large = map(feature.inputs, feature.sizes)
    _, costs = first_call(partial(feature.use, key, *large))
    row = {
        column: milliseconds(partial(feature.use, key, *inputs))
        for column, inputs in [("small", small), ("a tenth", middle), ("large", large)]
    }
    if not feature.on_host:
        keys = jax.random.split(key, _LANES)
        stacked = jax.tree.map(lambda array: jax.numpy.stack([array] * _LANES), large)
        row["jit"] = milliseconds(partial(jax.jit(feature.use), key, *large))
        row["vmap"] = milliseconds(partial(jax.vmap(feature.use), keys, *stacked)) / _LANES
        row["sweep"] = in_a_sweep(feature.use, large, key)
    return row | costs


CASES = {name: partial(measure, name) for name in FEATURES}
