"""The learning rules and models that commands offer by name."""

from collections.abc import Callable
from functools import partial

import numpy as np
from jaxtyping import Array, Num

import hopjax as hj

Rule = Callable[..., hj.Network]


def sharp_memory(patterns: Num[Array, "patterns units"]) -> hj.modern.Memory:
    """By distance, since under a dot product the brightest picture wins. β is set so that the two
    nearest pictures give each other no weight."""
    leads = np.asarray(hj.modern.separation(hj.modern.Memory(patterns, 1, score="distance")))
    return hj.modern.Memory(patterns, 50 / leads[leads > 1e-3].min(initial=50), score="distance")


RULES: dict[str, Rule] = {
    "projection": hj.classic.projection,
    "hebbian": hj.classic.hebbian,
    "dense": partial(hj.modern.DenseMemory, power=30, rectified=True),
    "exponential": hj.modern.ExponentialMemory,
}

GREY_RULES: dict[str, Rule] = {"modern": sharp_memory}
