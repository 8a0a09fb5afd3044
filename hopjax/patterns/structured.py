"""Random patterns with hidden structure: noisy examples of archetypes, and mixtures of features."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.inputs.checks import as_count, as_one_key, as_reals, as_scalar, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import NOT_A_SPIN, as_patterns, spin_dtype, spins_from, widened
from hopjax.patterns.random_patterns import flip


def examples(
    key: Array, archetypes: ArrayLike, n_examples: int, quality: ArrayLike
) -> Int[Array, "archetypes examples units"]:
    """Noisy copies of each archetype, whose expected overlap with it is `quality`.

    `hj.OuterProducts(examples.mean(1))` learns from them with their labels, and Hebb's rule on all
    of them without.
    """
    rows, count = as_patterns(archetypes), as_count("n_examples", n_examples, minimum=1)
    require_memory(12 * count * rows.size, f"{count:,} examples of each", "Draw fewer.")
    copies = jnp.repeat(rows[:, None], count, axis=1).astype(spin_dtype(archetypes))
    return flip(key, copies, (1 - as_scalar("quality", quality, 0, 1)) / 2)


def from_features(key: Array, features: ArrayLike, n_patterns: int) -> Int[Array, "patterns units"]:
    """The random-features model: each pattern is sign(c @ features), for normal coefficients c."""
    rows, count = as_reals("features", features), as_count("n_patterns", n_patterns, minimum=1)
    require(
        rows.ndim == 2 and rows.size > 0,
        f"features must have shape (features, units), not {rows.shape}.",
    )
    require_memory(12 * count * sum(rows.shape), f"{count:,} patterns", "Draw fewer.")
    sums = matmul(jax.random.normal(as_one_key(key), (count, len(rows)), jnp.float32), rows)
    return widened(jnp.where(jnp.isfinite(sums), spins_from(sums >= 0), NOT_A_SPIN))
