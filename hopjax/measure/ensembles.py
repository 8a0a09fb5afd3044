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

from hopjax.classic import hebbian
from hopjax.core.backend.ratios import mean_score
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import TracedCountError, as_count, as_one_key, is_concrete, require
from hopjax.core.inputs.spins import as_patterns, paired_overlap
from hopjax.core.network import Network
from hopjax.ensemble import sweep
from hopjax.ensemble.grid import Point
from hopjax.measure.baseline import nearest_neighbour
from hopjax.measure.real_valued import Corrupt, Success, recalled
from hopjax.measure.retrieval import Examination, fraction_reaching
from hopjax.measure.scores import centred_overlap
from hopjax.patterns import biased, correlated, random

Rule = Callable[..., Network]


def over_networks(
    measure: Callable[..., Any],
    rule: Rule,
    n_units: Any,
    loads: Any,
    *,
    trials: int | Callable[[Point], int],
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
        rule: makes a network from patterns. It is given their `count` if it takes one, and a `key`
            if it needs one. Each number of patterns compiles anew, but under `hebbian` or
            `nearest_neighbour` one program serves all loads, wherever that changes no result.
        n_units: one size or several.
        loads: patterns for each unit. The coordinate `n_patterns` gives them as integers.
        trials: the networks at each point, as in `hj.ensemble.sweep`.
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
        key: Array, n_units: int, load: Any, n_rows: int, padded: bool, **point: Any
    ) -> Mapping[str, Any]:
        draw_key, key = jax.random.split(key)
        count = count_patterns(load, n_units) if padded else n_rows
        patterns = draw(draw_key, n_rows, n_units)
        extras = {name: point.pop(name) for name in for_rule}
        extras |= {"count": count} if takes_count else {}
        if rule_key and rule_key.default is rule_key.empty:
            extras["key"], key = jax.random.split(key)
        point |= {"key": key} if takes_key else {}
        network = rule(patterns, **extras)
        outputs = measure(network, patterns[jnp.arange(n_cues) % count], **point)
        name = getattr(_unwrapped(measure), "__name__", "").strip("<>")
        return outputs if isinstance(outputs, Mapping) else {name or "value": outputs}

    def run(padded: bool) -> xr.Dataset:
        def shapes(point: Point) -> Point:
            load = max(point["load"], loads.max()) if padded else point["load"]
            return {"n_rows": count_patterns(load, point["n_units"]), "padded": padded}

        axes = {"n_units": sizes, "load": loads, **(grid or {})}
        return sweep(trial, axes, trials=trials, key=key, static=static, shapes=shapes, **options)

    static = [*np.atleast_1d(options.pop("static", ())).tolist(), "n_units"]
    if draw is not random and _needs_spins(measure, rule):
        # Inside a trial, patterns that are not spins could only give NaN.
        _require_spins(draw(as_one_key(key), count_patterns(loads.max(), sizes[0]), sizes[0]))
    try:
        result = run(padded=_hides_spare_rows(rule, draw))
    except TracedCountError:  # the measure reads the network's patterns
        result = run(padded=False)
    counts = [[count_patterns(load, size) for load in loads] for size in sizes]
    return result.assign_coords(n_patterns=(("n_units", "load"), counts))


def _needs_spins(*functions: Any) -> bool:
    """The measures and the classic rules do. A user's own may take real-valued patterns."""
    strict = [one for one in map(_unwrapped, functions) if not getattr(one, "takes_reals", False)]
    modules = (getattr(function, "__module__", "") for function in strict)
    return any(
        name.startswith(("hopjax.measure", "hopjax.core", "hopjax.classic")) for name in modules
    )


def _require_spins(patterns: Array) -> None:
    try:
        as_patterns(patterns)
    except ValueError as error:
        advice = "For real ones, give capacity a corrupt or a success function."
        raise ValueError(f"draw must give patterns of ±1 or 0/1 units. {error} {advice}") from None


def _hides_spare_rows(rule: Rule, draw: Any) -> bool:
    """Whether drawing more patterns than are stored leaves the network as it would be."""
    keeps_first_rows = _unwrapped(draw) in (random, biased, correlated)
    is_prefix = keeps_first_rows and jax.config.values["jax_threefry_partitionable"]
    return is_prefix and _unwrapped(rule) in (hebbian, nearest_neighbour)


def _unwrapped(function: Any) -> Any:
    return function.func if isinstance(function, partial) else function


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
    corrupt: Corrupt | None = None,
    success: Success | None = None,
    **options: Any,
) -> xr.Dataset:
    """The capacity curve: each network's mean final `overlap`, and the fraction `retrieved`.

    Recall starts from the stored patterns, with `noise`. A pattern counts as retrieved if its
    overlap ends at `threshold` or above. The overlap is the centred one, unless the patterns are
    drawn fair, as by default. Other arguments are those of `over_networks`.

    With `corrupt` or `success`, as in `recalled`, `draw` may give real-valued patterns. The overlap
    is then the cosine.
    """
    if corrupt is not None or success is not None:
        require(np.all(np.asarray(noise) == 0), "corrupt takes the place of noise. Give only one.")

        def judged(network: Network, patterns: Array, key: Array, **point: Any) -> dict[str, Array]:
            spoil = corrupt and partial(corrupt, **point)
            ends = recalled(
                network, patterns, spoil, success, key=key, dynamics=dynamics, max_steps=max_steps
            )
            return {"overlap": ends.cosine.mean(), "retrieved": ends.success.mean()}

        return over_networks(
            _taking(judged, corrupt), rule, n_units, loads, trials=trials, key=key, **options
        )

    # Centred on the activity of its ensemble, ½, the overlap is the one that the theory uses.
    overlap = paired_overlap if options.get("draw", random) is random else centred_overlap

    def measure(
        network: Network, patterns: Array, key: Array, noise: Any = noise
    ) -> dict[str, Array]:
        examination = Examination(network, patterns, dynamics, overlap)
        ends = examination.final_scores(*examination.noisy_cues(noise, key), max_steps)
        return {"overlap": mean_score(ends), "retrieved": fraction_reaching(ends, threshold)}

    return over_networks(measure, rule, n_units, loads, trials=trials, key=key, **options)


def _taking(measure: Any, corrupt: Corrupt | None) -> Any:
    """Mark a measure as taking real patterns, and the grid's parameters that `corrupt` takes."""
    own = list(inspect.signature(measure).parameters.values())[:3]
    further = [] if corrupt is None else list(inspect.signature(corrupt).parameters.values())[2:]
    keywords = [
        one.replace(kind=one.KEYWORD_ONLY)
        for one in further
        if one.kind == one.POSITIONAL_OR_KEYWORD or one.kind == one.KEYWORD_ONLY
    ]
    measure.__signature__, measure.takes_reals = inspect.Signature([*own, *keywords]), True
    return measure


def count_patterns(load: Any, n_units: int) -> Any:
    """The nearest number of patterns, halves rounding up, and at least one.

    The same float32 steps serve traced and concrete loads, so that the two always agree.
    """
    xp = np if is_concrete(load) else jnp
    product = xp.asarray(load).astype(np.float32) * np.float32(n_units * (1 + 2**-21))
    count = xp.maximum(xp.round(product), 1).astype(np.int32)
    return count.item() if xp is np else count
