"""Hypercubic lattices, as sparse networks."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike

from hopjax.core.inputs.checks import as_count, as_numbers, is_concrete, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.networks.sparse import SparseNetwork

_BYTES_PER_BOND = 100  # while the network is built


def lattice(
    shape: Sequence[int], bonds: ArrayLike = 1, bias: ArrayLike | None = None, scale: ArrayLike = 1
) -> SparseNetwork:
    """A periodic lattice with E = −scale × Σ J s s′ over neighbours. Units count in C order.

    Args:
        shape: the length along each axis, such as (64, 64).
        bonds: one J for all, or an array that broadcasts to `(axes, *shape)`. Entry `[a, *site]`
            joins a site to the next along axis a. Zeros on the last sites give open boundaries.
        bias: the external field. One number, or one for each unit.
        scale: a factor on the weights, which is kept apart so that integers stay integers.

    Example::

        glass = hj.lattice((8, 8, 8), jax.random.rademacher(key, (3, 8, 8, 8)))
    """
    require(np.ndim(shape) == 1 and len(shape) > 0, "shape must list lengths, such as (64, 64).")
    lengths = tuple(as_count("Each length", length, minimum=2) for length in shape)
    n_units, every_bond = math.prod(lengths), (len(lengths), *lengths)
    require_memory(
        _BYTES_PER_BOND * math.prod(every_bond),
        f"A lattice of shape {lengths}",
        "Use a smaller one.",
    )
    given = as_numbers("bonds", bonds)
    xp = np if is_concrete(given) else jnp
    try:
        weights = xp.broadcast_to(given, every_bond).ravel()
    except ValueError:
        raise ValueError(
            f"bonds has shape {given.shape}. Give one, or shape {every_bond}."
        ) from None
    sites = np.arange(n_units).reshape(lengths)
    here = np.tile(sites.ravel(), len(lengths))
    ahead = np.ravel([np.roll(sites, -1, axis) for axis in range(len(lengths))])
    targets, sources = np.concatenate([here, ahead]), np.concatenate([ahead, here])
    return SparseNetwork(targets, sources, xp.tile(weights, 2), n_units, bias, scale)
