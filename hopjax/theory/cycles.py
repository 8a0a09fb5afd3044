"""Recovery in block-cycle networks, and the capacity of the Hebbian sequence rule."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import bdtrc, erf

from hopjax.core.inputs.checks import require
from hopjax.theory.arguments import Numbers, at_least, odd


def majority_map(wrong: Any, in_degree: Any) -> Numbers:
    """The fraction of wrong units after each takes a vote of h: P[Bin(h, wrong) > h/2]."""
    share, votes = at_least("the fraction of wrong units", wrong, 0), odd("in_degree", in_degree)
    require(share <= 1, "the fraction of wrong units must be at most 1.")
    return bdtrc(votes // 2, votes, share)


def dense_recovery(noise: Any, block_size: Any, n_blocks: Any) -> Numbers:
    """The exact probability that dense rings are back in phase one step after noise.

    It is P[Bin(d, p) < d/2] to the power of the number of blocks.

    Args:
        noise: p, the probability that a unit is flipped.
        block_size: d, which is odd.
        n_blocks: of all rings together.
    """
    lost = majority_map(noise, odd("block_size", block_size))
    with np.errstate(divide="ignore"):
        return np.exp(at_least("n_blocks", n_blocks, 1) * np.log1p(-lost))


def sequence_critical_load() -> float:
    """The most patterns for each unit in a Hebbian sequence that is still followed: 0.269.

    Crosstalk there obeys r = 1 + C²r, which with m = erf y gives the load below.
    """

    def load(y: float) -> float:
        return erf(y) ** 2 / (2 * y**2) - 2 / np.pi * np.exp(-2 * y**2)

    return -minimize_scalar(lambda y: -load(y), bounds=(0.1, 5), options={"xatol": 1e-10}).fun
