"""Measures over many random networks, each drawn afresh for one trial of a sweep."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, ArrayLike

from hopjax.core.checks import as_count, as_one_key, is_concrete, require
from hopjax.core.dynamics import Dynamics
from hopjax.core.network import Network
from hopjax.ensemble import sweep
from hopjax.measure.retrieval import final_overlaps, share_reaching
from hopjax.patterns import random

Rule = Callable[..., Network]


def over_networks(
    measure: Callable[..., Any],
    rule: Rule,
    n_units: Any,
    loads: Any,
    *,
    trials: int,
    key: Array,
    n_cues: int = 32,
    grid: Mapping[str, Any] | None = None,
    draw: Callable[[Array, int, int], Array] = random,
    **options: Any,
) -> xr.Dataset:
    """Sweep `measure(network, patterns, **point)` over sizes, loads and `grid`.

    Args:
        measure: is given a `key` too if it takes one. It returns an array, which is named
            after it, or a dict of arrays.
        rule: makes a network from patterns. If it takes `count`, as `hebbian` does, each size
            compiles once; otherwise each load does. It is given a `key` if it needs one.
        n_units: one size or several.
        loads: patterns for each unit. The coordinate `n_patterns` gives them as whole numbers.
        trials: the networks at each point.
        n_cues: the patterns handed to `measure`: the first so many, repeated if there are fewer.
        grid: further parameters. Each goes to `measure` if that takes it, and else to `rule`.
        draw: makes patterns from (key, n_patterns, n_units).
        options: passed to `hj.ensemble.sweep`, such as `store`.
    """
    sizes = [as_count("n_units", size, minimum=1) for size in np.atleast_1d(n_units)]
    loads, n_cues = np.atleast_1d(loads).astype(str).astype(float), as_count("n_cues", n_cues, 1)
    require(len(sizes) > 0 and len(loads) > 0, "The grid is empty. Give a size and a load.")
    require(np.isfinite(loads) & (loads > 0), "loads must be positive: patterns for each unit.")
    of_rule, of_measure = (inspect.signature(function).parameters for function in (rule, measure))
    takes_count, rule_key, takes_key = "count" in of_rule, of_rule.get("key"), "key" in of_measure
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in of_measure.values())
    for_rule = [] if takes_any else [name for name in grid or {} if name not in of_measure]
    require(not {"n_units", "load"} & set(grid or {}), "Give n_units and loads outside of grid.")
    require("count" not in for_rule, "count follows from the load. Leave it out of grid.")

    def trial(
        key: Array, n_units: int, load: Any, _rows: int = 0, **point: Any
    ) -> Mapping[str, Any]:
        (draw_key, key), count = jax.random.split(key), count_patterns(load, n_units)
        n_rows = (_rows or count_patterns(loads.max(), n_units)) if takes_count else count
        patterns = draw(draw_key, n_rows, n_units)
        extras = {name: point.pop(name) for name in for_rule}
        extras |= {"count": count} if takes_count else {}
        if rule_key and rule_key.default is rule_key.empty:
            extras["key"], key = jax.random.split(key)
        point |= {"key": key} if takes_key else {}
        network = rule(patterns, **extras)
        outputs = measure(network, patterns[jnp.arange(n_cues) % count], **point)
        name = getattr(getattr(measure, "func", measure), "__name__", "").strip("<>")
        return outputs if isinstance(outputs, Mapping) else {name or "value": outputs}

    # Drawing more patterns leaves the first ones as they were. So the largest load changes no
    # result, and a store should not be refused for it.
    generator = str(jax.random.key_impl(as_one_key(key)))
    if (
        draw is random
        and generator == "threefry2x32"
        and jax.config.values["jax_threefry_partitionable"]
    ):
        trial.__dict__["stand_in"] = partial(trial, _rows=64)
    static = np.atleast_1d(options.pop("static", ())).tolist()
    static += ["n_units"] if takes_count else ["n_units", "load"]
    axes = {"n_units": sizes, "load": loads, **(grid or {})}
    result = sweep(trial, axes, trials=trials, key=key, static=static, **options)
    counts = [[count_patterns(load, size) for load in loads] for size in sizes]
    return result.assign_coords(n_patterns=(("n_units", "load"), counts))


def capacity(
    rule: Rule,
    n_units: Any,
    loads: Any,
    *,
    trials: int,
    key: Array,
    noise: ArrayLike = 0.0,
    threshold: ArrayLike = 0.8,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
    **options: Any,
) -> xr.Dataset:
    """The capacity curve: each network's mean final `overlap`, and the share `retrieved`.

    Recall starts from the stored patterns, with `noise`. A pattern counts as retrieved if its
    overlap ends at `threshold` or above. Other arguments are those of `over_networks`.
    """

    def measure(
        network: Network, patterns: Array, key: Array, noise: Any = noise
    ) -> dict[str, Array]:
        ends = final_overlaps(
            network, patterns, noise, key=key, dynamics=dynamics, max_steps=max_steps
        )
        return {"overlap": ends.mean(), "retrieved": share_reaching(ends, threshold)}

    return over_networks(measure, rule, n_units, loads, trials=trials, key=key, **options)


def count_patterns(load: Any, n_units: int) -> Any:
    """The nearest whole number of patterns, halves rounding up, and at least one.

    The same float32 steps serve traced and concrete loads, so that the two always agree.
    """
    xp = np if is_concrete(load) else jnp
    product = xp.asarray(load).astype(np.float32) * np.float32(n_units * (1 + 2**-21))
    count = xp.maximum(xp.round(product), 1).astype(np.int32)
    return count.item() if xp is np else count
