"""Arithmetic that XLA would otherwise round or slow: the one matrix product, and sums."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Bool, Float, Int, Num, Shaped

FLOAT32_EXACT = 2**24
_PARTIAL_SUMS = 16  # that fill a vector


def is_integer(array: Array) -> bool:
    """Whether the dtype holds integers."""
    return not jnp.issubdtype(array.dtype, jnp.inexact)


def matmul(
    left: Num[Array, "*batch inner"], right: Num[Array, "inner columns"], bound: int | None = None
) -> Num[Array, "*batch columns"]:
    """`left @ right`. Integers give int32 or wider, with no rounding and no narrow sums.

    `bound` is a limit on every partial sum, if the caller knows one from the shapes.
    """

    def product(dtype: jnp.dtype) -> Array:
        # The default precision is TF32 on a GPU and bfloat16 on a TPU.
        return jnp.matmul(left.astype(dtype), right.astype(dtype), precision="highest")

    if floats := [operand.dtype for operand in (left, right) if not is_integer(operand)]:
        return product(max(jnp.dtype("float32"), *floats, key=lambda dtype: dtype.itemsize))

    whole = jnp.dtype("int64" if 8 in (left.dtype.itemsize, right.dtype.itemsize) else "int32")

    def through_floats() -> Array:
        return product(jnp.dtype("float32")).astype(whole)

    if bound is not None and bound <= FLOAT32_EXACT:
        return through_floats()
    # Float products are several times faster, so take them whenever the values allow.
    left_size, right_size = (jnp.abs(operand.astype("float32")) for operand in (left, right))
    reach = left_size.sum(-1).max(initial=0) * right_size.max(initial=0)
    return lax.cond(
        in_every_batch_element(reach < FLOAT32_EXACT), through_floats, lambda: product(whole)
    )


def signs_times(
    signs: Num[Array, "*batch inner"], right: Num[Array, "inner columns"], bound: int | None = None
) -> Num[Array, "*batch columns"]:
    """`matmul` with no branch, for a left side of floats or of −1, 0 and 1.

    Integers are cut into digits whose sums float32 holds exactly.
    """
    is_exact = bound is not None and bound <= FLOAT32_EXACT
    if is_exact or not (is_integer(signs) and is_integer(right)):
        return matmul(signs, right, bound)
    bits = max(1, 24 - (len(right) - 1).bit_length())
    *lower, top = range(0, jnp.iinfo(right.dtype).max.bit_length(), bits)
    wide = right if right.itemsize == 8 else right.astype(jnp.int32)
    digits = [(wide >> shift & 2**bits - 1, shift) for shift in lower] + [(wide >> top, top)]
    products = [matmul(signs, digit, FLOAT32_EXACT) << shift for digit, shift in digits]
    return sum(products[1:], products[0])


@jax.jit
def in_every_batch_element(flag: Bool[Array, ""]) -> Bool[Array, ""]:
    """One flag for a whole `vmap`. With one for each element, `cond` takes both branches."""
    itself = custom_vmap(lambda flag: flag)
    itself.def_vmap(lambda size, batched, flags: (itself(flags.all()), False))
    return itself(flag)


def padded_for_products(tree: Any) -> Any:
    """Rows of one entry, with a zero added.

    XLA would fuse a product of one term into a later subtraction, unrounded. The largest of some
    products would then differ from itself.
    """
    padded = jax.tree.map(lambda rows: jnp.append(rows, 0 * rows, axis=-1), tree)
    return lax.optimization_barrier(padded)


def without_diagonal(matrix: Num[Array, "units units"]) -> Num[Array, "units units"]:
    """The matrix with zeros on its diagonal."""
    return jnp.where(jnp.eye(len(matrix), dtype=bool), 0, matrix)


def dots(
    left: Float[Array, "*batch length"], right: Float[Array, "*batch length"]
) -> Float[Array, "*batch"]:
    """Row by row, at full precision."""
    return jnp.vecdot(*jnp.broadcast_arrays(left, right), precision="highest")


def row_sums(values: Shaped[Array, "*batch length"]) -> Shaped[Array, "*batch"]:
    """Sums over the last axis, in the same dtype; for booleans, whether any is true.

    On a CPU, XLA cuts a lone sum into windows that are 10 to 40 times slower. It leaves a pair of
    sums alone, so this adds one of zeros.
    """
    whole = values.shape[-1] // _PARTIAL_SUMS * _PARTIAL_SUMS
    if values.ndim == 1 and whole > _PARTIAL_SUMS and jnp.issubdtype(values.dtype, jnp.floating):
        # The compiler may not reorder a sum of floats, and so would add them one at a time.
        groups = values[:whole].reshape(-1, _PARTIAL_SUMS)
        total = row_sums(reduce_in_a_pair(operator.add, groups, 0, (0,)))
        return total if whole == len(values) else total + row_sums(values[whole:])
    return reduce_in_a_pair(operator.add, values, 0, (values.ndim - 1,))


def signed_sums(
    values: Float[Array, "*#batch length"], is_positive: Bool[Array, "*batch length"]
) -> Float[Array, "*batch"]:
    """Σ ± values."""
    values = lax.expand_dims(values, range(is_positive.ndim - values.ndim))
    return jnp.where(is_positive, values, -values).sum(-1)


def row_maxima(values: Int[Array, "*batch length"]) -> Int[Array, "*batch"]:
    """The largest along the last axis, found as `row_sums` finds its sums."""
    return reduce_in_a_pair(jnp.maximum, values, jnp.iinfo(values.dtype).min, (values.ndim - 1,))


@partial(jax.jit, static_argnums=(0, 2, 3), inline=True)
def reduce_in_a_pair(
    combine: Callable[[Array, Array], Array], values: Array, neutral: float, axes: tuple[int, ...]
) -> Array:
    """Any reduction, done as `row_sums` does its sums."""
    start = jnp.full_like(values, neutral, shape=())
    pair = values, jnp.full_like(values, neutral)
    results = lax.reduce(pair, (start, start), lambda a, b: tuple(map(combine, a, b)), axes)
    return combine(*results)
