"""One question a module, asked through hopjax's public names.

A study has `run(key, full)`, which returns a Dataset, and `claims(result)`, which judges it. If a
rule was changed after the study had been run, `AMENDED` says how.
"""

import importlib
from pathlib import Path
from types import ModuleType

RESULTS = Path("results")


class UnavailableError(Exception):
    """A study needs files or packages that are not here. It is passed over."""


FAMILIES = {
    "classic": (
        "four_units",
        "energy_descent",
        "basins",
        "capacity",
        "overlap_histogram",
        "overlap_in_time",
        "correlated_patterns",
        "errors_1982",
        "rules_compared",
        "spurious_states",
        "local_minima",
        "unlearning",
        "sparse_coding",
        "strong_dilution",
        "learning_from_examples",
        "bidirectional",
        "denoiser",
    ),
    "equilibrium": (
        "phase_diagram",
        "phase_lines",
        "replica_overlaps",
        "binder_crossing",
        "melting",
        "boltzmann",
        "pretraining",
    ),
    "optimisation": (
        "two_graded_units",
        "high_gain",
        "ten_cities",
        "tour_constants",
        "tsplib",
        "gset",
    ),
    "modern": (
        "dense_capacity",
        "softmax_exponent",
        "beta_regimes",
        "masked_digits",
        "masked_retrieval",
        "xor",
        "prototypes",
        "energy_transformer",
        "pooling",
        "attention",
        "transformer",
    ),
    "cycles": (
        "ring_recovery",
        "ring_growth",
        "ring_noise",
        "ring_costs",
        "ring_convergence",
        "even_blocks",
        "ring_adversary",
        "attack_scaling",
        "cycle_families",
        "random_cycles",
        "sequence_capacity",
        "gait",
        "gait_switch",
        "asynchronous_rings",
        "learning_rings",
    ),
}
NAMES = tuple(name for names in FAMILIES.values() for name in names)


def module(name: str, package: str = "studies") -> ModuleType:
    """A study, or in `paper_figures` its figure."""
    family = next(family for family, names in FAMILIES.items() if name in names)
    return importlib.import_module(f"{package}.{family}.{name}")
