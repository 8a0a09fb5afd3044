"""The overlap from step to step, under synchronous updates at zero temperature."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import erf

from hopjax.core.inputs.checks import as_count, require
from hopjax.theory.arguments import Numbers, at_least, for_each

DILUTED_CRITICAL_LOAD = 2 / np.pi


def synchronous_overlaps(load: Any, initial_overlap: Any, steps: int) -> np.ndarray:
    """The overlap under Hebb's rule after each step, with the steps on the first axis.

    With the variance v₀ = α, m′ = erf(m/√2v), U = √(2/πv) exp(−m²/2v) and v′ = α + U²v + 2αUmm′
    (Amari and Maginu 1988). The second step also feels each unit's first state, with strength αU,
    which makes the first two exact (Gardner, Derrida and Mottishaw 1987). Later ones are
    approximate, and overestimate basins and capacity.

    Args:
        load: α = P/N.
        initial_overlap: m of the cue.
    """
    loads, first = np.broadcast_arrays(
        at_least("load", load, 0), at_least("initial_overlap", initial_overlap, -1)
    )
    require(first <= 1, "initial_overlap must be at most 1.")
    loads = np.maximum(loads, 1e-100)
    overlaps, variance, echo = [first], loads, 0.0
    for step in range(as_count("steps", steps, minimum=1)):
        now, width = overlaps[-1], np.sqrt(2 * variance)
        after = sum((1 + sign * first) / 2 * erf((now + sign * echo) / width) for sign in (1, -1))
        response = np.sqrt(2 / np.pi / variance) * np.exp(-((now / width) ** 2))
        variance = loads + response**2 * variance + 2 * loads * response * now * after
        echo = loads * response if step == 0 else 0.0
        overlaps.append(after)
    return np.array(overlaps[1:])


def diluted_overlap(load: Any) -> Numbers:
    """The overlap at rest under strong asymmetric dilution: m = erf(m/√2α), which is 0 past 2/π.

    The load α is the patterns for each input of a unit (Derrida, Gardner and Zippelius 1987).
    """

    def solve(load: float) -> float:
        if load == 0 or load >= DILUTED_CRITICAL_LOAD - 1e-12:
            return float(load == 0)
        return brentq(lambda m: erf(m / np.sqrt(2 * load)) / m - 1, 1e-9, 1.1)

    return for_each(solve, at_least("load", load, 0))


def examples_overlap(load: Any, n_examples: Any, quality: Any) -> Numbers:
    """The overlap one step from an archetype, under Hebb's rule on the means of its examples.

    It is erf(1/√(2α(1 + ρ)² + 2ρ)), with ρ = (1 − r²)/(M r²) for M examples of overlap r.

    Args:
        load: α, the archetypes for each unit.
        n_examples: M, of each archetype.
        quality: r.
    """
    overlap = at_least("quality", quality, 0)
    require(overlap <= 1, "quality must be at most 1.")
    with np.errstate(divide="ignore"):
        noise = (1 - overlap**2) / (at_least("n_examples", n_examples, 1) * overlap**2)
        crosstalk = at_least("load", load, 0) * (1 + np.minimum(noise, 1e100)) ** 2
        return erf(1 / np.sqrt(2 * crosstalk + 2 * noise))
