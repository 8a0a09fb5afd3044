"""Colour classes: sets of units with no edge among them, which may all be updated at once."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from hopjax.core.inputs.checks import is_concrete, on_device, require


class ColourClasses(eqx.Module):
    """What `hj.colour_classes` gives.

    Attributes:
        colours: each unit's class, counted from 0.
        order: the units class by class, and by number within each.
        n_colours: the number of classes.
        most_edges: into the units of one class.
    """

    colours: Int[Array, "units"]
    order: Int[Array, "units"]
    n_colours: int = eqx.field(static=True)
    most_edges: int = eqx.field(static=True)

    def fit(self, targets: Int[Array, "edges"], sources: Int[Array, "edges"]) -> Any:
        """Whether no edge joins two units of a class, and no class has more than `most_edges`."""
        is_known = is_concrete((self, targets, sources))
        xp, length = (np, "minlength") if is_known else (jnp, "length")
        colours, targets, sources = map(xp.asarray, (self.colours, targets, sources))
        is_proper = (colours[targets] != colours[sources]) | (targets == sources)
        counts = xp.bincount(colours[targets], **{length: self.n_colours})
        return is_proper.all() & (counts.max() <= self.most_edges)


def colour_classes(network: Any) -> ColourClasses:
    """An update order for a sparse network: one class of unconnected units after another.

    The colouring is greedy, in breadth-first order. So a bipartite graph gets two classes, which
    on a lattice are the checkerboard. It also fits any other network with the same edges.

    Example::

        hj.Asynchronous(order=hj.colour_classes(lattice), temperature=2.0)
    """
    from scipy import sparse  # slow to import, and only needed here

    terms = getattr(network, "terms", [network])
    if others := [type(term).__name__ for term in terms if not hasattr(term, "edges")]:
        raise TypeError(f"Colour classes need the edges of an hj.SparseNetwork, not {others[0]}.")
    ends = [term.edges()[:2] for term in terms]
    require(
        is_concrete(ends),
        "The edges are traced. Colour one network with the same edges outside jit and vmap.",
    )
    targets, sources = np.concatenate(ends, axis=1)
    shape = network.n_units, network.n_units
    edges = sparse.csr_array((np.ones(len(targets), bool), (targets, sources)), shape)
    colours = _greedy_colours(edges + edges.T)
    most_edges = np.bincount(colours[targets]).max(initial=1)
    order = on_device(np.argsort(colours, stable=True), np.int32)
    return ColourClasses(on_device(colours), order, int(colours.max()) + 1, int(most_edges))


def _greedy_colours(graph: Any) -> Int[np.ndarray, "units"]:
    starts, neighbours = graph.indptr.tolist(), graph.indices.tolist()
    colours = [-1] * graph.shape[0]
    for unit in _breadth_first(graph).tolist():
        taken = {colours[other] for other in neighbours[starts[unit] : starts[unit + 1]]}
        colours[unit] = min(set(range(len(taken) + 1)) - taken)
    return np.array(colours, np.int32)


def _breadth_first(graph: Any) -> Int[np.ndarray, "units"]:
    """From one more unit, which is joined to the first of each component."""
    from scipy import sparse

    n_units = graph.shape[0]
    _, components = sparse.csgraph.connected_components(graph, directed=False)
    is_first = np.zeros((1, n_units), bool)
    is_first[0, np.unique(components, return_index=True)[1]] = True
    rooted = sparse.block_array([[graph, is_first.T], [is_first, None]], format="csr")
    return sparse.csgraph.breadth_first_order(rooted, n_units, return_predecessors=False)[1:]
