"""Weights, biases and scales in a form whose sums are safe."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int8, Num

from hopjax.core.backend.arithmetic import FLOAT32_EXACT, is_integer, row_sums
from hopjax.core.inputs.checks import (
    as_numbers,
    as_scalar,
    is_concrete,
    known_now,
    on_device,
    require,
)

# Float weights count as symmetric up to this fraction of the largest: inverses leave such errors.
SYMMETRY_TOLERANCE = 1e-5
_LAST_PLACES = 4  # that a float field may be off by, of the largest that it could be


def as_scale(scale: ArrayLike, valid: Any = True) -> Float[Array, ""]:
    """A positive scale, or NaN where traced input was not `valid`."""
    checked = as_scalar("scale", scale, low=1e-30)
    return checked if is_concrete(valid) else jnp.where(valid, checked, jnp.nan)


def as_bias(
    bias: ArrayLike | None, n_units: int, name: str = "bias"
) -> tuple[Float[Array, "units"], Any]:
    """One bias for each unit, and whether all are finite."""
    values = as_numbers(name, 0.0 if bias is None else bias)
    require(
        values.shape in ((), (n_units,)),
        f"{name} has shape {values.shape}. Give one number, or one for each of {n_units} units.",
    )
    xp = np if is_concrete(values) else jnp
    real = xp.broadcast_to(values, (n_units,)).astype(jax.dtypes.canonicalize_dtype(float))
    finite = xp.isfinite(real).all()
    require(finite, f"{name} holds NaN or infinity. Give finite numbers.")
    if is_concrete(values):
        require(
            (real == values) | (values % 1 != 0) | (np.abs(values) > 2**31),
            f"{name} holds integers past 2**24, which float32 would round. "
            'Turn on 64-bit numbers: jax.config.update("jax_enable_x64", True).',
        )
        # Hardware reads a subnormal number as zero, but its sign still decides a tie.
        tiny = np.finfo(real.dtype).tiny
        real = np.where(np.abs(real) < tiny, np.sign(values.astype(float)) * tiny, real).astype(
            real.dtype
        )
    return on_device(real), finite


def as_weights(weights: Any, reaches: Any) -> tuple[Array, Any]:
    """Weights in a dtype in which their sums are safe, and whether there is such a dtype.

    `reaches` holds Σ|w| into each unit. Integers that float32 would round become
    integers, whatever dtype they came in.
    """
    real, reach = np.finfo(jax.dtypes.canonicalize_dtype(float)), reaches.max()
    smallest = np.finfo(np.float32 if weights.dtype.itemsize < 8 else real.dtype).tiny * 2.0**24
    require(
        ~((reaches > 0) & (reaches < smallest)),
        f"The weights into a unit sum to less than {smallest:.0e}, and hardware would read them as "
        "zero. Multiply them by a large number, or set negligible ones to zero.",
    )
    finite = reach < real.max / 4
    require(finite, "weights holds NaN or infinity, or sums to infinity. Give finite numbers.")
    widest = jax.dtypes.canonicalize_dtype(np.int64)
    limit = np.iinfo(widest).max // 2
    large = is_concrete(reach) and FLOAT32_EXACT <= reach < limit
    if not (is_integer(weights) or (large and np.all(weights % 1 == 0))):
        return on_device(weights, np.float32 if weights.dtype.itemsize < 4 else None), finite
    fits = reach < limit
    require(
        fits,
        f"Integer weights into one unit sum to more than {limit:,}, and would overflow. "
        'Give them as floats, or call jax.config.update("jax_enable_x64", True).',
    )
    narrow = weights.dtype in (np.int8, np.int16) and 2**15 * weights.shape[-1] < 2**31
    return on_device(weights, None if narrow else widest), fits


def rounding(reach: Float[Array, "units"], is_rounded: Any = True) -> Float[Array, "units"]:
    """The error of a float sum whose terms' sizes add up to `reach`."""
    return jnp.where(is_rounded, _LAST_PLACES * jnp.finfo(reach.dtype).eps * reach, 0)


def is_inexact(
    weights: Float[Array, "*shape"], reach: Float[Array, "*#shape"]
) -> Bool[Array, "*shape"]:
    """Whether a weight has digits that a sum as large as `reach` would lose."""
    info = jnp.finfo(weights.dtype)
    bits = lax.bitcast_convert_type(
        jnp.maximum(reach, info.tiny * 2.0**info.nmant), f"int{info.bits}"
    )
    # The reciprocal of the last place of `reach`, as an exact power of two.
    exponent = 2 * (info.maxexp - 1) + info.nmant - (bits >> info.nmant)
    in_last_places = weights * lax.bitcast_convert_type(exponent << info.nmant, weights.dtype)
    return in_last_places != jnp.floor(in_last_places)


def rounding_of_rows(weights: Num[Array, "target source"]) -> Float[Array, "target"] | float:
    """The rounding of each unit's field. There is none where all sums are exact, as of halves."""
    if is_integer(weights):
        return 0.0
    weights = lax.stop_gradient(weights)
    reach = row_sums(jnp.abs(weights))
    return rounding(reach, row_sums(is_inexact(weights, reach[:, None])))


def require_fields_fit(patterns: Int8[Array, "patterns units"]) -> None:
    """Refuse so many patterns that a sum over all their entries could overflow."""
    require(
        patterns.size < 2**31 - 1,
        f"{len(patterns):,} patterns of {patterns.shape[1]:,} units could overflow a 32-bit field. "
        "Keep patterns × units below 2**31.",
    )


def sizes(weights: Any) -> Any:
    """|weights| as floats, since abs wraps at the lowest integer."""
    return abs(weights.astype(np.float64 if weights.dtype == np.float64 else np.float32))


def is_negligible(differences: Array, weights: Array) -> Bool[Array, ""]:
    """Whether differences between weights are zero, or for floats no more than rounding."""
    if is_integer(weights):
        return jnp.all(differences == 0)
    return jnp.all(jnp.abs(differences) <= SYMMETRY_TOLERANCE * jnp.abs(weights).max(initial=0))


def is_symmetric_matrix(weights: Num[Array, "units units"]) -> Bool[Array, ""]:
    """Whether w_ij = w_ji throughout. The answer is concrete if the weights are."""
    return known_now(_is_symmetric, weights)


@jax.jit
def _is_symmetric(weights: Num[Array, "units units"]) -> Bool[Array, ""]:
    return is_negligible(weights - weights.T, weights)
