"""The replica-symmetric theory of Hebb's rule (Amit, Gutfreund and Sompolinsky).

A unit feels m + σz, with z standard normal. At load α and temperature T,

    m = E tanh((m + σz)/T),   q = E tanh²,   C = (1 − q)/T,   α = σ² (1 − C)² / q.

Everything is solved along σ, which gives the load in closed form and has no turning point.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import erf

from hopjax.theory.arguments import Numbers, at_least, for_each

_TINY = 1e-9

# Trapezoid rules, which converge exponentially on these smooth integrands.
_NORMAL = np.linspace(-9, 9, 181)
_NORMAL_WEIGHTS = 0.1 * np.exp(-(_NORMAL**2) / 2) / np.sqrt(2 * np.pi)
_LOGISTIC = np.linspace(-40, 40, 401)
_LOGISTIC_WEIGHTS = 0.05 / np.cosh(_LOGISTIC / 2) ** 2


class _Averages(NamedTuple):
    spin: float  # E tanh(h/T)
    response: float  # its slope in the mean field: C
    size: float  # E T ln 2 cosh(h/T), which is E|h| at T = 0


def retrieval_overlap(load: Any, temperature: Any = 0.0) -> Numbers:
    """The overlap of the retrieval state with its pattern, or 0 where there is no such state.

    It solves m = ⟨tanh((m + √(αr) z)/T)⟩ and q = ⟨tanh²(…)⟩ over normal z, with
    r = q / (1 − (1 − q)/T)² (Amit, Gutfreund and Sompolinsky 1985).

    Args:
        load: α = P/N, as a number or an array.
        temperature: T, which broadcasts against it.
    """

    def solve(load: float, temperature: float) -> float:
        if load > _critical_point(temperature)[1]:
            return 0.0
        return _overlap(_retrieval_noise(load, temperature), temperature)

    return for_each(solve, at_least("load", load, 0), at_least("temperature", temperature, 0))


def critical_load(temperature: Any = 0.0) -> Numbers:
    """The largest load P/N with a retrieval state: 0.1379 at T = 0, falling to 0 at T = 1.

    It is where `retrieval_overlap` jumps to zero (Amit, Gutfreund and Sompolinsky 1985).
    """
    return for_each(lambda t: _critical_point(t)[1], at_least("temperature", temperature, 0))


def ground_state_load(temperature: Any = 0.0) -> Numbers:
    """The load below which retrieval states have a lower free energy than the spin glass."""

    def solve(temperature: float) -> float:
        def glass_gap(noise: float) -> float:
            load = _load(noise, temperature)
            glass = _free_energy(load, 0.0, _glass_noise(load, temperature), temperature)
            return _free_energy(load, _overlap(noise, temperature), noise, temperature) - glass

        largest, _ = _critical_point(temperature)
        return _load(brentq(glass_gap, largest / 10, largest), temperature) if largest else 0.0

    return for_each(solve, at_least("temperature", temperature, 0))


def spin_glass_temperature(load: Any) -> Numbers:
    """1 + √α: where q first leaves zero in the replica-symmetric equations, with m = 0."""
    return 1 + np.sqrt(at_least("load", load, 0))


def _averages(mean: float, noise: float, temperature: float) -> _Averages:
    if noise < temperature / 2:
        fields = (mean + noise * _NORMAL) / temperature
        spins, sizes = np.tanh(fields), temperature * np.logaddexp(fields, -fields)
        return _Averages(*np.dot([spins, (1 - spins**2) / temperature, sizes], _NORMAL_WEIGHTS))
    # In the cold tanh is too steep for any grid. But it is the sign of h − TL/2 averaged over
    # logistic L, so the normal average can be done exactly and the logistic one on a grid.
    fields = mean - temperature * _LOGISTIC / 2
    spins = erf(fields / (np.sqrt(2) * noise))
    responses = np.sqrt(2 / np.pi) / noise * np.exp(-((fields / noise) ** 2) / 2)
    sizes = fields * spins + noise**2 * responses
    return _Averages(*np.dot([spins, responses, sizes], _LOGISTIC_WEIGHTS))


def _overlap(noise: float, temperature: float) -> float:
    """The positive solution for m at this σ, or 0."""

    def gain(overlap: float) -> float:
        return _averages(overlap, noise, temperature).spin / overlap - 1

    return min(brentq(gain, 1e-6, 2, xtol=1e-15), 1.0) if gain(1e-6) > 0 else 0.0


def _root_load(overlap: float, noise: float, temperature: float) -> float:
    """√α, with the sign of 1 − C, which is positive for physical solutions."""
    response = _averages(overlap, noise, temperature).response
    return noise * (1 - response) / np.sqrt(1 - temperature * response)


def _load(noise: float, temperature: float) -> float:
    """The load whose retrieval state has this σ."""
    return _root_load(_overlap(noise, temperature), noise, temperature) ** 2


@cache
def _last_noise(temperature: float) -> float:
    """The σ at which m falls to zero."""
    return brentq(lambda noise: _averages(0, noise, temperature).response - 1, _TINY, 1)


@cache
def _critical_point(temperature: float) -> tuple[float, float]:
    """The σ and the load at which the retrieval state vanishes."""
    if temperature >= 1 - 1e-6:  # the load is below 1e-12 from here on
        return 0.0, 0.0
    peak = minimize_scalar(
        lambda noise: -_load(noise, temperature),
        bounds=(_TINY, _last_noise(temperature)),
        options={"xatol": 1e-12},
    )
    return peak.x, -peak.fun


def _retrieval_noise(load: float, temperature: float) -> float:
    if load == 0 or load <= _load(_TINY, temperature):
        return _TINY
    largest, _ = _critical_point(temperature)
    return brentq(lambda noise: _load(noise, temperature) - load, _TINY, largest, xtol=1e-15)


def _glass_noise(load: float, temperature: float) -> float:
    def excess(noise: float) -> float:
        return _root_load(0, noise, temperature) - np.sqrt(load)

    return brentq(excess, _last_noise(temperature), 3, xtol=1e-15)


def _free_energy(load: float, overlap: float, noise: float, temperature: float) -> float:
    _, response, size = _averages(overlap, noise, temperature)
    order = 1 - temperature * response
    crosstalk = 1 + temperature * np.log1p(-response) - order / (1 - response)
    return (overlap**2 + load * crosstalk + noise**2 * response) / 2 - size
