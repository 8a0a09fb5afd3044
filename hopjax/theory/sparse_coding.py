"""Patterns of low activity f in 0/1 units, at zero temperature (Tsodyks and Feigel'man 1988).

The weights are Σ (η_i − f)(η_j − f) / (N f (1 − f)), and θ is the threshold. With the normal tail H
and density φ, the replica-symmetric equations are

    σ = √(αq) / (1 − C),  Γ = αC / 2(1 − C),  a = (θ − (1 − f)m − Γ) / σ,  b = (θ + fm − Γ) / σ,
    m = H(a) − H(b),  q = f H(a) + (1 − f) H(b),  C = (f φ(a) + (1 − f) φ(b)) / σ.

They are iterated from the pattern itself.
"""

import math
from typing import Any

from scipy.optimize import bisect

from hopjax.core.inputs.checks import require
from hopjax.theory.arguments import Numbers, at_least, for_each

_MOST_ROUNDS, _LOST = 20_000, 0.5


def sparse_overlap(load: Any, activity: Any, threshold: Any) -> Numbers:
    """The centred overlap of the retrieval state; 0 where there is none.

    Args:
        load: α = P/N.
        activity: f, the fraction of units that are on in a pattern.
        threshold: θ, where a pattern's own signal is 1 − f on its active units and −f on the rest.
    """
    return for_each(_overlap, at_least("load", load, 0), *_as_coding(activity, threshold))


def sparse_critical_load(activity: Any, threshold: Any) -> Numbers:
    """The largest load with a retrieval state. It is far below 1/(2f ln(1/f)) at any usable f.

    Arguments are those of `sparse_overlap`.
    """

    def solve(activity: float, threshold: float) -> float:
        def retrieves(load: float) -> float:
            return _overlap(load, activity, threshold) - _LOST

        return bisect(retrieves, 0, 1 / activity, rtol=1e-5) if retrieves(0) > 0 else 0.0

    return for_each(solve, *_as_coding(activity, threshold))


def _as_coding(activity: Any, threshold: Any) -> tuple[Any, Any]:
    fraction = at_least("activity", activity, 0)
    require((fraction > 0) & (fraction <= 0.5), "activity must be above 0, and at most ½.")
    return fraction, at_least("threshold", threshold, 0)


def _overlap(load: float, activity: float, threshold: float) -> float:
    overlap, on, response = 1.0, activity, 0.0
    for _ in range(_MOST_ROUNDS):
        noise = max(math.sqrt(load * on) / (1 - response), 1e-12)
        level = threshold - load * response / (1 - response) / 2
        edges = (level - (1 - activity) * overlap) / noise, (level + activity * overlap) / noise
        hits, false_alarms = (math.erfc(edge / math.sqrt(2)) / 2 for edge in edges)
        first, second = (math.exp(-(edge**2) / 2) / math.sqrt(2 * math.pi) for edge in edges)
        before = overlap, on, response
        overlap, on = hits - false_alarms, activity * hits + (1 - activity) * false_alarms
        response = (activity * first + (1 - activity) * second) / noise
        if overlap < _LOST or response >= 1:
            return 0.0
        if math.dist(before, (overlap, on, response)) < 1e-12:
            break
    return overlap
