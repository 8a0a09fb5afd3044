"""Block-cycle networks (arXiv 2605.24611), and other networks whose memories are cycles."""

from hopjax.cycles.adversary import AttackedRings, ForcedWrong, attack, attacked_units
from hopjax.cycles.construction import construct, longest_lengths, prime_lengths, random_lengths
from hopjax.cycles.counting import count_attractors, count_bounds
from hopjax.cycles.messages import message_capacity, read, write
from hopjax.cycles.orbits import advance, on_same_cycle, period, phase
from hopjax.cycles.rings import BlockCycleNetwork, DenseRings, SparseRings, dense, sparse
from hopjax.cycles.rivals import random_asymmetric, single_orbit
from hopjax.cycles.robustness import Noisy, block_distance, distance_over_time, is_weak_cycle
from hopjax.cycles.sequences import Delayed, sequence
from hopjax.cycles.words import decode, encode, random_word

__all__ = [
    "AttackedRings",
    "BlockCycleNetwork",
    "Delayed",
    "DenseRings",
    "ForcedWrong",
    "Noisy",
    "SparseRings",
    "advance",
    "attack",
    "attacked_units",
    "block_distance",
    "construct",
    "count_attractors",
    "count_bounds",
    "decode",
    "dense",
    "distance_over_time",
    "encode",
    "is_weak_cycle",
    "longest_lengths",
    "message_capacity",
    "on_same_cycle",
    "period",
    "phase",
    "prime_lengths",
    "random_asymmetric",
    "random_lengths",
    "random_word",
    "read",
    "sequence",
    "single_orbit",
    "sparse",
    "write",
]
