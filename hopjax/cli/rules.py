"""The learning rules and models that commands offer by name."""

import inspect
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


_CLASSIC = (
    *("projection", "hebbian", "storkey", "perceptron", "probability_flow", "covariance"),
    *("clipped", "bounded", "diluted", "unlearning", "dreaming", "daydreaming"),
)
RULES: dict[str, Rule] = {
    name.replace("_", "-"): getattr(hj.classic, name) for name in _CLASSIC
} | {
    "dense": partial(hj.modern.DenseMemory, power=30, rectified=True),
    "exponential": hj.modern.ExponentialMemory,
}
GREY_RULES: dict[str, Rule] = {"modern": sharp_memory}


def learn(name: str, patterns: Num[Array, "patterns units"], key: Array) -> hj.Network:
    """The network that the named rule makes."""
    rule = (RULES | GREY_RULES)[name]
    return (
        rule(patterns, key=key) if "key" in inspect.signature(rule).parameters else rule(patterns)
    )
