"""Hopfield's 1984 network of graded units."""

from hopjax.continuous.flows import Adaptive, Euler, steady_state
from hopjax.continuous.network import GradedNetwork

__all__ = ["Adaptive", "Euler", "GradedNetwork", "steady_state"]
