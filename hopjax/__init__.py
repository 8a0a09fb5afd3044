"""Exact, fast Hopfield networks in JAX."""

import importlib
from types import ModuleType

from hopjax import classic, continuous, cycles, files, ising, modern, patterns, tsp
from hopjax.core.driven import with_input
from hopjax.core.driver import recall, run
from hopjax.core.dynamics import Carry, Dynamics, Outlook
from hopjax.core.engine.choice import fast_paths
from hopjax.core.engine.colouring import ColourClasses, colour_classes
from hopjax.core.engine.couplings import Couplings
from hopjax.core.engine.orbits import Orbits
from hopjax.core.inputs.spins import overlap, paired_overlap
from hopjax.core.network import Network, add_patterns, energy
from hopjax.core.networks.bipartite import BipartiteNetwork
from hopjax.core.networks.dense import DenseNetwork
from hopjax.core.networks.lattice import lattice
from hopjax.core.networks.low_rank import HebbianNetwork
from hopjax.core.networks.outer_products import OuterProducts
from hopjax.core.networks.overlap import OverlapNetwork
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.sparse import SparseNetwork
from hopjax.core.networks.sums import SumNetwork
from hopjax.core.registry import register
from hopjax.core.rest import Drift
from hopjax.core.result import Result, Status
from hopjax.core.unit_trace import UnitTrace, trace_units
from hopjax.core.updates import Alternating, Asynchronous, KWinners, Swaps, Synchronous, Tempering
from hopjax.files.saving import load, save

__version__ = "0.3.0"

__all__ = [
    "Alternating",
    "Asynchronous",
    "BipartiteNetwork",
    "Carry",
    "ColourClasses",
    "Couplings",
    "DenseNetwork",
    "Drift",
    "Dynamics",
    "HebbianNetwork",
    "KWinners",
    "Network",
    "Orbits",
    "OuterProducts",
    "Outlook",
    "OverlapNetwork",
    "PairwiseNetwork",
    "Result",
    "SparseNetwork",
    "Status",
    "SumNetwork",
    "Swaps",
    "Synchronous",
    "Tempering",
    "UnitTrace",
    "add_patterns",
    "classic",
    "colour_classes",
    "continuous",
    "cycles",
    "energy",
    "fast_paths",
    "files",
    "ising",
    "lattice",
    "load",
    "modern",
    "overlap",
    "paired_overlap",
    "patterns",
    "recall",
    "register",
    "run",
    "save",
    "trace_units",
    "tsp",
    "with_input",
]

# These load on first use, because matplotlib, SciPy and xarray are slow to import.
_LAZY = ("ensemble", "measure", "plot", "theory")


def __dir__() -> list[str]:
    return [*__all__, *_LAZY]


def __getattr__(name: str) -> ModuleType:
    if name in _LAZY:
        return importlib.import_module(f"hopjax.{name}")
    raise AttributeError(f"module 'hopjax' has no attribute {name!r}")
