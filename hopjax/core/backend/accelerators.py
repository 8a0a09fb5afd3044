"""Where a GPU or a TPU needs other code than a CPU.

An accelerator waits for the host at each `cond` and at each test of a `while`, and launches a
kernel for each operation. So it wants few tests, and large tiles.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Array, Bool

from hopjax.core.backend.pytrees import opaque
from hopjax.core.backend.sharding import varying

TILE = 2**27  # numbers that an accelerator works on at once

_TURNS_PER_TEST = 4


def cond_on_cpu[Output](
    flag: Bool[Array, ""], then: Callable[[], Output], otherwise: Callable[[], Output]
) -> Output:
    """`lax.cond`. An accelerator computes both sides instead, and selects."""

    def select() -> Output:
        return jax.tree.map(lambda a, b: jnp.where(flag, a, b), then(), otherwise())

    return lax.platform_dependent(cpu=lambda: lax.cond(flag, then, otherwise), default=select)


def while_with_few_tests[State](
    goes_on: Callable[[State], Any], turn: Callable[[State], State], start: State
) -> State:
    """`lax.while_loop`, for a `turn` that does no harm once the loop should have ended."""

    def several_turns(state: State) -> State:
        return lax.fori_loop(0, _TURNS_PER_TEST, lambda _, state: turn(state), state)

    return lax.while_loop(goes_on, several_turns, start)


def tiled[Output](function: Callable[[int], Output], cpu_tile: int, total: int) -> Output:
    """`function(tile)`, for work on `total` numbers, with a tile that suits the back end."""
    if total <= cpu_tile:
        return function(cpu_tile)
    return lax.platform_dependent(cpu=lambda: function(cpu_tile), default=lambda: function(TILE))


def map_in_batches(function: Callable[[Any], Any], rows: Any, size: int) -> Any:
    """`vmap(function)(rows)`, so many rows at a time."""
    if size >= len(jax.tree.leaves(rows)[0]):
        return jax.vmap(function)(rows)
    return lax.map(function, rows, batch_size=max(1, size))


def map_in_tiles(function: Callable[[Any], Any], rows: Any, cpu_batch: int, each: int) -> Any:
    """`map_in_batches`, where a row holds `each` numbers meanwhile. Accelerators take more rows."""
    n_rows, each = len(jax.tree.leaves(rows)[0]), max(1, each)

    def in_batches(tile: int) -> Any:
        return map_in_batches(function, rows, max(cpu_batch, tile // each))

    return tiled(in_batches, max(1, cpu_batch) * each, n_rows * each)


def computed_once(compute: Callable[[], Array]) -> Array:
    """`compute()`, kept in memory. On a CPU, XLA would repeat cheap operations for each use."""
    kind = jax.eval_shape(compute)
    return cond_on_cpu(
        opaque(jnp.array(True)), compute, lambda: varying(jnp.zeros(kind.shape, kind.dtype))
    )


def transposed(matrix: Array) -> Array:
    """`matrix.T`. On a CPU, XLA would read integers column by column in each use, which takes ten
    times as long as a copy."""
    if not jnp.issubdtype(matrix.dtype, jnp.integer):
        return matrix.T
    return lax.platform_dependent(
        cpu=lambda: with_layout_constraint(matrix.T, Layout((0, 1))), default=lambda: matrix.T
    )
