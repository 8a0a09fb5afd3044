"""Boltzmann machines: the same ±1 units at a temperature of one, as models of a distribution."""

from hopjax.classic.boltzmann.importance import LogPartition, estimate_log_partition
from hopjax.classic.boltzmann.judging import Training
from hopjax.classic.boltzmann.learning import contrast, train
from hopjax.classic.boltzmann.likelihood import (
    free_energy,
    log_likelihood,
    log_partition,
    pseudo_log_likelihood,
)
from hopjax.classic.boltzmann.machines import Machine, RestrictedMachine, sample
from hopjax.classic.boltzmann.stacks import features, sample_stack, train_stack

__all__ = [
    "LogPartition",
    "Machine",
    "RestrictedMachine",
    "Training",
    "contrast",
    "estimate_log_partition",
    "features",
    "free_energy",
    "log_likelihood",
    "log_partition",
    "pseudo_log_likelihood",
    "sample",
    "sample_stack",
    "train",
    "train_stack",
]
