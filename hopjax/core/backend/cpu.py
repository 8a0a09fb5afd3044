"""What it takes to run scalar loops at native speed on XLA's CPU back end."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_batching import sequential_vmap
from jax.dtypes import prng_key
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Bool, Int

from hopjax.core.backend import mesh
from hopjax.core.backend.closures import Closure
from hopjax.core.backend.mesh_vmap import shared_under_vmap
from hopjax.core.backend.pytrees import opaque
from hopjax.core.backend.sharding import varying

VECTOR = 64  # numbers. LLVM unrolls a loop over fewer, and then may not vectorise it

# XLA stops at 256 bits even where the processor has more. Only an outermost `jit` takes options.
WIDEST_VECTORS = {"xla_cpu_prefer_vector_width": 512}


def as_one_kernel[Output](loops: Callable[[Int[Array, ""]], Output]) -> Output:
    """Compile `loops(0)` to one machine-code function. Only for a branch that runs on a CPU.

    XLA otherwise dispatches each operation of a loop body apart, at a hundred times the cost.
    It sets this attribute itself on loops over little data. The code inside must not sort,
    scatter or multiply matrices, must sum with `row_sums`, and must start from that zero.
    """

    # XLA aborts on a kernel with an unused argument. So `opaque` keeps it from replacing
    # arguments by constants, and the zero is computed from every one of them.
    @jax.jit
    def kernel(closure: Closure) -> Output:
        arguments = jax.tree.leaves(closure)
        return closure(sum(map(_first_bit, arguments), jnp.int32(0)) // (len(arguments) + 1))

    @sequential_vmap  # batching would turn each indexed write into a scatter
    @jax.jit
    def call(closure: Closure) -> Output:
        results = kernel(opaque(mesh.placed(closure)))
        whole = set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
        return mesh.placed(whole)  # a kernel cannot be divided among devices

    closure = lax.stop_gradient(Closure(loops, np.int32(0)))
    return shared_under_vmap(call, call, closure)


def _first_bit(array: Array) -> Int[Array, ""]:
    numbers = jax.random.key_data(array) if jnp.issubdtype(array.dtype, prng_key) else array
    return numbers[(0,) * numbers.ndim].astype(bool).astype(jnp.int32)


def looped_under_vmap[Output](function: Callable[[Any], Output], tree: Any) -> Output:
    """`function(tree)`, which closes over no traced value. On a CPU, a surrounding `vmap` takes
    its batch elements one at a time."""
    arrays, rest = eqx.partition(tree, eqx.is_array)
    call = jax.jit(lambda arrays: function(eqx.combine(arrays, rest)))  # traced once for both
    return lax.platform_dependent(arrays, cpu=sequential_vmap(call), default=call)


def get(array: Array, index: Int[Array, ""]) -> Array:
    """`array[index]` as a slice, with no test for a negative index."""
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def put(array: Array, index: Int[Array, ""], value: Array) -> Array:
    """`array.at[index].set(value)`, which would be a scatter."""
    return lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)


def first_where(
    found: Callable[[Int[Array, ""]], Bool[Array, ""]], start: Any, stop: Any
) -> Int[Array, ""]:
    """The first index from `start` at which `found` holds, or `stop`.

    Skipping ahead like this does the work of a `cond`, which would copy the arrays it may write.
    """
    return lax.while_loop(lambda i: (i < stop) & ~found(i), lambda i: i + 1, varying(start))


def only_if[Output](
    flag: Bool[Array, ""], update: Callable[[Any, Output], Output], array: Output
) -> Output:
    """`update(0, array)` if `flag`, as a loop of one turn or none: a `cond` would copy the array.

    `update` adds its zero to an index, which keeps XLA from reading there before the loop.
    """
    return lax.fori_loop(jnp.int32(0), flag.astype(jnp.int32), update, array)
