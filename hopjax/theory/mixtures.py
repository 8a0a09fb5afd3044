"""Equal mixtures of an odd number of patterns, at vanishing load."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.stats import binom

from hopjax.theory.arguments import Numbers, at_least, for_each, odd


def mixture_overlap(n_patterns: Any, temperature: Any = 0.0) -> Numbers:
    """The overlap with each of its patterns: m = E z tanh(mz/T) / n, z a sum of n signs.

    The load is zero (Amit, Gutfreund and Sompolinsky 1985).

    Args:
        n_patterns: n, the patterns that are mixed.
    """
    return for_each(
        _overlap, odd("n_patterns", n_patterns), at_least("temperature", temperature, 0)
    )


def mixture_temperature(n_patterns: Any) -> Numbers:
    """The temperature above which the mixture is unstable: 0.46 for three, and 1 for one."""

    def solve(n: int) -> float:
        sums, probabilities = _sums(n)
        pair_agreement = (sums**2 - n) / max(n * (n - 1), 1)

        def curvature(temperature: float) -> float:
            """Along the softest direction, which favours one pattern over another."""
            order = np.tanh(_overlap(n, temperature) * sums / temperature) ** 2
            return temperature - 1 + probabilities @ (order * (1 - pair_agreement))

        return 1.0 if n == 1 else brentq(curvature, 1e-6, 0.9)

    return for_each(solve, odd("n_patterns", n_patterns))


def _sums(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The values of a sum of n fair signs, and their probabilities."""
    ups = np.arange(n + 1)
    return 2 * ups - n, binom.pmf(ups, n, 0.5)


def _overlap(n: int, temperature: float) -> float:
    sums, probabilities = _sums(n)
    if temperature == 0:
        return probabilities @ np.abs(sums) / n

    def gain(overlap: float) -> float:
        return probabilities @ (sums * np.tanh(overlap * sums / temperature)) / (n * overlap) - 1

    return brentq(gain, 1e-9, 2, xtol=1e-15) if temperature < 1 and gain(1e-9) > 0 else 0.0
