"""Quadratic costs over bits and spins: QUBO, Ising and Max-Cut."""

from typing import Any

from hopjax.ising.constraints import equality, exactly
from hopjax.ising.cores import anneal, relax
from hopjax.ising.files import read_graph
from hopjax.ising.problems import Graph, Ising, Qubo
from hopjax.ising.qubo_files import read_qubo
from hopjax.ising.solution import Solution
from hopjax.ising.solvers import max_cut, solve

Cut = Solution

__all__ = [
    "Cut",
    "Graph",
    "Ising",
    "Qubo",
    "Solution",
    "anneal",
    "equality",
    "exactly",
    "max_cut",
    "read_graph",
    "read_qubo",
    "relax",
    "solve",
]


def __getattr__(name: str) -> Any:
    """`Sampler` loads on first use, because dimod is an extra."""
    if name != "Sampler":
        raise AttributeError(f"module 'hopjax.ising' has no attribute {name!r}")
    try:
        from hopjax.ising.sampler import Sampler
    except ModuleNotFoundError as error:
        error.add_note("hj.ising.Sampler needs dimod: pip install dimod")
        raise
    return Sampler
