"""Hebb's rule on the edges of a graph, and random graphs to put it on."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from hopjax.core.inputs.checks import as_count, as_one_key, is_concrete, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.networks.low_rank import HebbianNetwork
from hopjax.core.networks.sparse import SparseNetwork

_BYTES_PER_EDGE = 48  # while a network is built


def on_graph(network: HebbianNetwork, graph: Any) -> SparseNetwork:
    """Its weights on the edges of `graph`. Loops are left out, and a repeated edge counts once."""
    from scipy import sparse  # slow to import, and only needed here

    shape = network.n_units, network.n_units
    require(
        np.shape(graph) == shape, f"graph must be a matrix of shape {shape}, not {np.shape(graph)}."
    )
    by_source = sparse.csc_array(
        graph.astype(bool) if sparse.issparse(graph) else np.asarray(graph, bool)
    )
    by_source.sum_duplicates()
    targets = by_source.indices
    sources = np.repeat(np.arange(shape[0], dtype=np.int32), np.diff(by_source.indptr))
    if not (is_edge := by_source.data & (targets != sources)).all():
        targets, sources = targets[is_edge], sources[is_edge]
    with jax.ensure_compile_time_eval():
        weights = _weights(network, targets, sources)
    return SparseNetwork(targets, sources, weights, shape[0], network.bias, network.scale)


@jax.jit
def _weights(network: HebbianNetwork, targets: Array, sources: Array) -> Int[Array, "edges"]:
    def subtract(weights: Array, word: Array) -> tuple[Array, None]:
        differing = lax.population_count(word[targets] ^ word[sources])
        return weights - 2 * differing.astype(jnp.int32), None

    return lax.scan(subtract, jnp.full(len(targets), network.count, jnp.int32), network.words())[0]


def random_graph(key: Array, n_units: int, in_degree: int) -> Any:
    """A SciPy sparse matrix in which each unit has `in_degree` inputs, all from different units.

    Units choose independently, so few edges run both ways. This is the asymmetric dilution of
    Derrida, Gardner and Zippelius (1987).
    """
    from scipy import sparse

    n_units, in_degree = as_count("n_units", n_units, 2), as_count("in_degree", in_degree, 1)
    require(in_degree < n_units, f"A unit has only {n_units - 1} others to take inputs from.")
    require(is_concrete(key), "A graph is drawn on the host, so its key cannot be traced.")
    require_memory(
        _BYTES_PER_EDGE * n_units * in_degree,
        f"{n_units * in_degree:,} edges",
        "Use fewer.",
        on_host=True,
    )
    with jax.ensure_compile_time_eval():
        random = np.random.default_rng(jax.random.key_data(as_one_key(key)).tolist())
    others = _subsets(random, n_units, n_units - 1, in_degree)
    sources = others + (others >= np.arange(n_units)[:, None])
    starts = np.arange(
        0, sources.size + 1, in_degree, dtype=np.int32 if sources.size < 2**31 else np.int64
    )
    return sparse.csr_array(
        (np.ones(sources.size, bool), sources.ravel(), starts), (n_units, n_units)
    )


def _subsets(random: np.random.Generator, count: int, n_items: int, size: int) -> np.ndarray:
    """Uniform subsets, each in order. Repeats are drawn again, unless they would be many."""
    if 4 * size > n_items:
        every = np.tile(np.arange(n_items, dtype=np.int32), (count, 1))
        return np.sort(random.permuted(every, axis=1)[:, :size])
    subsets = np.sort(random.integers(n_items, size=(count, size), dtype=np.int32))
    while len(rows := np.flatnonzero((np.diff(subsets) == 0).any(1))):
        again = subsets[rows]
        repeats = np.diff(again, prepend=-1) == 0
        again[repeats] = random.integers(n_items, size=repeats.sum())
        subsets[rows] = np.sort(again)
    return subsets
