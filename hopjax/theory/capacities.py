"""Capacities that have closed forms."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import erf, factorial2, ndtr, wrightomega

from hopjax.core.inputs.checks import as_choice, as_count
from hopjax.theory.arguments import Numbers, at_least


def one_step_error(load: Any) -> Numbers:
    """The probability that Hebb's rule leaves a unit of a pattern unstable: ½ erfc √(1/2α)."""
    with np.errstate(divide="ignore"):
        return ndtr(-1 / np.sqrt(at_least("load", load, 0)))


def error_free_capacity(n_units: Any, all_patterns: bool = False) -> Numbers:
    """The patterns that Hebb's rule holds with no wrong unit (McEliece et al.).

    It is N / (2 ln N) if a given pattern must be exact, and half that if all must be.

    Args:
        n_units: N.
        all_patterns: whether every pattern must be exact at once.
    """
    units = at_least("n_units", n_units, 2)
    return units / ((4 if all_patterns else 2) * np.log(units))


def gardner_load(margin: Any = 0.0) -> Numbers:
    """The largest load that any weights can hold with this margin: 1 / E max(κ + z, 0)².

    It is 2 at the margin κ = 0 (Gardner 1988). z is a standard normal variable.
    """
    kappa = at_least("margin", margin, 0)
    return 1 / ((1 + kappa**2) * ndtr(kappa) + kappa * np.exp(-(kappa**2) / 2) / np.sqrt(2 * np.pi))


def dense_capacity(n_units: Any, power: int) -> Numbers:
    """The patterns that dense memory of this power holds with no wrong unit in a given one:
    N^(n−1) / (2 (2n − 3)!! ln N) (Krotov and Hopfield 2016)."""
    units, n = at_least("n_units", n_units, 2), as_count("power", power, minimum=2)
    return units ** (n - 1) / (2 * factorial2(2 * n - 3) * np.log(units))


def exponential_capacity(n_units: Any) -> Numbers:
    """2^(N/2), the limit of Demircigil et al.'s (2017) theorem for the exponential model."""
    return 2 ** (at_least("n_units", n_units, 1) / 2)


def softmax_capacity(width: Any, radius: Any, beta: Any = 1.0, failure: Any = 0.001) -> Numbers:
    """The random patterns of norm radius × √(width − 1) that Ramsauer et al.'s (2021) theorem
    promises to store, but for the probability `failure`. It is a weak lower bound."""
    free, probability = at_least("width", width, 2) - 1, at_least("failure", failure, 0)
    sharpness = 2 * at_least("beta", beta, 0) * at_least("radius", radius, 0) ** 2
    a, b = 2 * (1 + np.log(sharpness * probability * free)) / free, sharpness / 5
    return np.sqrt(probability) * (b / wrightomega(a + np.log(b))) ** (free / 4)


def softmax_exponent(beta: Any, patterns: str = "normal") -> Numbers:
    """The α up to which a softmax memory holds a typical one of exp(αN) patterns of width N.

    For "normal" entries it is β(1 − β/2), and ½ from β = 1 on (Lucibello and Mézard 2024). For
    "spherical" patterns, of norm √N, it is β − u + ½ ln(1 + u), with u = (√(1 + 4β²) − 1)/2.
    """
    sharpness = at_least("beta", beta, 0)
    if as_choice("patterns", patterns, ("normal", "spherical")) == "normal":
        return np.minimum(sharpness, 1) * (1 - np.minimum(sharpness, 1) / 2)
    u = (np.sqrt(1 + 4 * sharpness**2) - 1) / 2
    return sharpness - u + np.log1p(u) / 2


def bidirectional_critical_load() -> float:
    """The most pairs for each unit of one side, in a bidirectional memory with equal sides: 0.1998.

    Its crosstalk is r = (1 + C²)/(1 − C²)², in the replica-symmetric equations of Hebb's rule.
    """

    def load(y: float) -> float:
        response = 2 / np.sqrt(np.pi) * y * np.exp(-(y**2)) / erf(y)
        return erf(y) ** 2 / (2 * y**2) * (1 - response**2) ** 2 / (1 + response**2)

    return -minimize_scalar(lambda y: -load(y), bounds=(0.1, 5), options={"xatol": 1e-10}).fun
