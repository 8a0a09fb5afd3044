"""Input checks. Shapes are always checked; values only when they are concrete."""

import operator
from collections.abc import Callable, Collection
from contextlib import nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

LARGEST_COUNT = 2**31 - 2


class TracedCountError(TypeError):
    """The patterns of a network were asked for, and their number is traced."""


def is_concrete(tree: Any) -> bool:
    """Whether the values can be read now, which they cannot inside `jit` or `vmap`."""
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def as_numbers(name: str, values: Any) -> Any:
    """A NumPy array of real numbers if `values` is concrete, else the traced array."""
    try:
        numbers = np.asarray(values)
    except jax.errors.TracerArrayConversionError:
        return jnp.asarray(values)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length. Give them one length.") from None
    if numbers.dtype.kind not in "biuf" and not jnp.issubdtype(numbers.dtype, np.floating):
        given = numbers.dtype if numbers.ndim else type(values).__name__
        raise TypeError(f"{name} must be an array of real numbers, not {given}.")
    return numbers


def on_device(values: Any, dtype: Any = None) -> Array:
    """A JAX copy that stays concrete inside `jit`, so that later checks can still read it."""
    if not is_concrete(values):
        return jnp.asarray(values, dtype)
    dtype = jax.dtypes.canonicalize_dtype(dtype or values.dtype)
    with jax.ensure_compile_time_eval():
        return jax.device_put(np.array(values, dtype, order="C"))


def require(condition: Any, message: str) -> None:
    """Raise unless `condition` holds everywhere. A traced condition is left to the caller."""
    if condition is not True and is_concrete(condition) and not np.asarray(condition).all():
        raise ValueError(message)


def as_count(name: str, value: Any, minimum: int = 0) -> int:
    """A Python integer that may set a shape or a loop length."""
    if not is_concrete(value):
        raise TypeError(f"{name} sets a size, so it cannot be traced. Pass a Python integer.")
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}.") from None
    if not minimum <= count <= LARGEST_COUNT:
        raise ValueError(f"{name} must be from {minimum} to {LARGEST_COUNT:,}, not {count:,}.")
    return count


def as_scalar(
    name: str, value: ArrayLike, low: float, high: float = np.inf, dtype: Any = float
) -> Float[Array, ""]:
    """A finite number from `low` to `high`, as an array leaf; NaN if it is traced and is not."""
    number = as_numbers(name, value)
    if number.ndim:
        raise ValueError(f"{name} must be one number, not shape {number.shape}. Use jax.vmap.")
    return as_within(name, value, low, high, dtype)


def as_within(
    name: str, value: ArrayLike, low: float, high: float = np.inf, dtype: Any = float
) -> Float[Array, "*shape"]:
    """As `as_scalar`, for an array of any shape."""
    number = as_numbers(name, value).astype(jax.dtypes.canonicalize_dtype(dtype))
    allowed = (low <= number) & (number <= high) & (number < np.inf)
    limits = f"from {low:g} to {high:g}" if high < np.inf else f"finite and at least {low:g}"
    require(allowed, f"{name} must be {limits}, not {value}.")
    return on_device(number) if is_concrete(number) else jnp.where(allowed, number, jnp.nan)


def as_positive(name: str, value: ArrayLike) -> Float[Array, ""]:
    """A finite number above zero, as `as_scalar` gives it."""
    require(as_numbers(name, value) > 0, f"{name} must be above zero, not {value}.")
    return as_scalar(name, value, low=1e-30)


def as_reals(name: str, values: ArrayLike, squared: bool = False) -> Float[Array, "*shape"]:
    """Finite numbers, in float32 or wider. Traced ones that are not finite are left as they are.

    If they are to be `squared`, the products of two rows must be finite too.
    """
    numbers = as_numbers(name, values)
    dtype = jax.dtypes.canonicalize_dtype(np.float32 if numbers.dtype == np.float32 else float)
    if not is_concrete(numbers):
        return numbers.astype(dtype)
    with np.errstate(over="ignore"):
        reals = numbers.astype(dtype, copy=False)
    # The extremes show any NaN or infinity, with no copy of a large array.
    largest = np.maximum(-reals.min(initial=0), reals.max(initial=0))
    if not largest < np.inf:
        place = np.argwhere(~np.isfinite(reals))[0].tolist()
        raise ValueError(f"{name} holds NaN or infinity (at {place}). Give finite numbers.")
    if (
        squared
        and reals.size
        and largest > np.sqrt(np.finfo(dtype).max / 16 / np.prod(reals.shape[-1:]))
    ):
        raise ValueError(
            f"{name} holds {largest:.0e}, whose square overflows {dtype}. Scale it down."
        )
    is_ready = isinstance(values, jax.Array) and len(values.devices()) == 1
    return values if is_ready and reals is numbers else on_device(reals)  # type: ignore[return-value]


def as_portion(name: str, value: ArrayLike, total: int) -> tuple[Int[Array, ""], Bool[Array, ""]]:
    """How many out of `total`, which may be traced, and whether that number is possible."""
    number = as_numbers(name, value)
    if number.ndim:
        raise ValueError(f"{name} must be one number, not shape {number.shape}. Use jax.vmap.")
    allowed = (number >= 0) & (number <= total) & (number % 1 == 0)
    require(allowed, f"{name} must be an integer from 0 to {total}, not {value}.")
    return on_device(number, np.int32), allowed


def as_mask(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Any:
    """True or False for each unit, checked against the `shape` of the states if it is known."""
    mask = as_numbers(name, values)
    advice = f"{name} must hold True or False for each unit, not indices or signs."
    require(mask.ndim > 0 and (mask.dtype == bool or is_concrete(mask)), advice)
    if mask.dtype != bool:
        require((mask == 0) | (mask == 1), advice)
    if shape is not None:
        sizes = zip(mask.shape[::-1], shape[::-1], strict=False)
        fits = mask.ndim <= len(shape) and all(given in (1, size) for given, size in sizes)
        require(
            fits and mask.shape[-1] == shape[-1],
            f"{name} has shape {mask.shape} but the states have shape {shape}. "
            "Give one flag for each unit, or a row of flags for each state.",
        )
    return mask.astype(bool)


def as_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of a fixed set of words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def as_keys(key: Any) -> Array:
    """Threefry keys, from any. Under `vmap`, the numbers of an rbg key depend on its neighbours."""
    keys = _as_typed(key)
    if str(jax.random.key_impl(keys)) == "threefry2x32":
        return keys
    words = jax.random.key_data(keys)
    fold_in = jnp.vectorize(jax.random.fold_in)
    folded = jax.random.wrap_key_data(words[..., :2], impl="threefry2x32")
    for place in range(2, words.shape[-1]):
        folded = fold_in(folded, words[..., place])
    return folded


def _as_typed(key: Any) -> Array:
    dtype = getattr(key, "dtype", None)
    if dtype is not None and jnp.issubdtype(dtype, jax.dtypes.prng_key):
        return key
    if dtype == np.uint32 and key.shape[-1:] == (2,):
        return jax.random.wrap_key_data(key, impl="threefry2x32")
    raise TypeError(f"key must be a JAX key such as jax.random.key(0), not {type(key).__name__}.")


def as_one_key(key: Any) -> Array:
    """One typed key."""
    key = _as_typed(key)
    require(key.ndim == 0, f"Give one key, not keys of shape {key.shape}. Use jax.vmap for more.")
    return key


def known_now(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, which is concrete even inside `jit` if they are."""
    with jax.ensure_compile_time_eval() if is_concrete(arguments) else nullcontext():
        return function(*arguments)
