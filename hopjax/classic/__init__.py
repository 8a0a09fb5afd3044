"""Learning rules, each a plain function from patterns to a network; and their relatives."""

from hopjax.classic import boltzmann
from hopjax.classic.bam import BidirectionalMemory, BidirectionalProjection
from hopjax.classic.graphs import random_graph
from hopjax.classic.hebb import hebbian
from hopjax.classic.learned import LearnedNetwork
from hopjax.classic.optimised import perceptron, probability_flow
from hopjax.classic.pseudoinverse import ProjectionNetwork, projection
from hopjax.classic.sleep import daydreaming, dreaming, unlearning
from hopjax.classic.storkey_rule import storkey
from hopjax.classic.variants import bounded, clipped, covariance, diluted, willshaw

__all__ = [
    "BidirectionalMemory",
    "BidirectionalProjection",
    "LearnedNetwork",
    "ProjectionNetwork",
    "boltzmann",
    "bounded",
    "clipped",
    "covariance",
    "daydreaming",
    "diluted",
    "dreaming",
    "hebbian",
    "perceptron",
    "probability_flow",
    "projection",
    "random_graph",
    "storkey",
    "unlearning",
    "willshaw",
]
