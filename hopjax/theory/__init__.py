"""What large networks do, from closed forms and mean-field equations. Nothing here simulates.

Functions take numbers or arrays, broadcast them, and compute in float64 on the host.
"""

from hopjax.theory.capacities import (
    bidirectional_critical_load,
    dense_capacity,
    error_free_capacity,
    exponential_capacity,
    gardner_load,
    one_step_error,
    softmax_capacity,
    softmax_exponent,
)
from hopjax.theory.cycles import dense_recovery, majority_map, sequence_critical_load
from hopjax.theory.dynamics import diluted_overlap, examples_overlap, synchronous_overlaps
from hopjax.theory.mixtures import mixture_overlap, mixture_temperature
from hopjax.theory.replica import (
    critical_load,
    ground_state_load,
    retrieval_overlap,
    spin_glass_temperature,
)
from hopjax.theory.sparse_coding import sparse_critical_load, sparse_overlap

__all__ = [
    "bidirectional_critical_load",
    "critical_load",
    "dense_capacity",
    "dense_recovery",
    "diluted_overlap",
    "error_free_capacity",
    "examples_overlap",
    "exponential_capacity",
    "gardner_load",
    "ground_state_load",
    "majority_map",
    "mixture_overlap",
    "mixture_temperature",
    "one_step_error",
    "retrieval_overlap",
    "sequence_critical_load",
    "softmax_capacity",
    "softmax_exponent",
    "sparse_critical_load",
    "sparse_overlap",
    "spin_glass_temperature",
    "synchronous_overlaps",
]
