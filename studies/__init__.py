"""One question a module, asked through hopjax's public names.

A study has `run(key, full)`, which returns a Dataset, and `claims(result)`, which judges it.
"""

from pathlib import Path

RESULTS = Path("results")


class UnavailableError(Exception):
    """A study needs files or packages that are not here. It is passed over."""


NAMES = (
    "four_units",
    "energy_descent",
    "basins",
    "capacity",
    "overlap_histogram",
    "phase_diagram",
    "phase_lines",
    "replica_overlaps",
    "local_minima",
    "binder_crossing",
    "correlated_patterns",
    "errors_1982",
    "rules_compared",
    "spurious_states",
    "unlearning",
    "melting",
    "bidirectional",
    "boltzmann",
    "pretraining",
    "denoiser",
    "two_graded_units",
    "high_gain",
    "ten_cities",
    "tour_constants",
    "tsplib",
    "gset",
    "dense_capacity",
    "beta_regimes",
    "masked_digits",
    "xor",
    "prototypes",
    "pooling",
    "attention",
    "transformer",
    "ring_recovery",
    "ring_growth",
    "ring_noise",
    "ring_convergence",
    "ring_adversary",
    "cycle_families",
    "sequence_capacity",
    "gait",
    "asynchronous_rings",
    "learning_rings",
)
