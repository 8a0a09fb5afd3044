"""Networks of 1,000 units see only noisy examples of 100 archetypes, and store the mean of each
class. The overlap is taken one synchronous step from each archetype. A second network stores
4,000 patterns that are mixed from 20 hidden features, and is started at the features."""

import jax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

N_UNITS, LOAD = 1000, 0.1


def trial(key: jax.Array, n_examples: int, quality: jax.Array) -> dict[str, jax.Array]:
    archetype_key, example_key = jax.random.split(key)
    archetypes = hj.patterns.random(archetype_key, round(LOAD * N_UNITS), N_UNITS)
    examples = hj.patterns.examples(example_key, archetypes, n_examples, quality)
    ends = hj.run(hj.OuterProducts(examples.mean(1)), archetypes, hj.Synchronous(), steps=1).state
    return {"overlap": hj.paired_overlap(ends, archetypes).mean()}


def hidden(key: jax.Array, n_patterns: int) -> dict[str, jax.Array]:
    feature_key, pattern_key, key = jax.random.split(key, 3)
    features = hj.patterns.random(feature_key, 20, N_UNITS)
    network = hj.classic.hebbian(hj.patterns.from_features(pattern_key, features, n_patterns))
    return {"feature_overlap": hj.measure.final_overlaps(network, features, key=key).mean()}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    options = {"trials": 12 if full else 4, "key": key}
    grid = {"n_examples": [3, 9, 27, 81], "quality": [0.2, 0.4]}
    parts = [
        hj.ensemble.sweep(trial, grid, static="n_examples", **options),
        hj.ensemble.sweep(hidden, {"n_patterns": [40, 400, 4000]}, static="n_patterns", **options),
    ]
    result = xr.merge(parts, combine_attrs="drop")
    theory = hj.theory.examples_overlap(
        LOAD, result.n_examples.values[:, None], result.quality.values
    )
    return result.assign(theory=(("n_examples", "quality"), theory))


def claims(result: xr.Dataset) -> list[Claim]:
    gaps = abs(result.overlap.mean("trial") - result.theory).sel(n_examples=[9, 27, 81]).max()
    few, many = (estimate(result.feature_overlap.sel(n_patterns=count)) for count in (40, 4000))
    return [
        judge(
            "Archetypes are learned from their examples, as the theory says",
            "erf(1/√(2α(1 + ρ)² + 2ρ)) for many examples (here: within 0.02 from 9 on)",
            f"within {gaps:.3f}",
            gaps < 0.02,
        ),
        judge(
            "With enough patterns, their hidden features become the attractors",
            "(here: an overlap above 0.9 from 4,000, and not from 40)",
            f"{few} from 40, {many} from 4,000",
            few.high < 0.9 < many.low,
        ),
    ]
