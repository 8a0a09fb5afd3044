"""Layers that learn their own queries or patterns, built on `Association`."""

from typing import Any

import equinox as eqx
import jax
from jaxtyping import Array, ArrayLike, Float

from hopjax.core.inputs.checks import as_count, as_one_key
from hopjax.core.registry import register
from hopjax.modern.association import Association, Rows


@register("pooling")
class Pooling(eqx.Module):
    """Ramsauer's `HopfieldPooling`: learned queries that summarise a set of any size.

    `options` are those of `Association`.

    Args:
        num_heads: as in `Association`.
        input_size: the width of a row.
        n_queries: the summaries to give.
    """

    queries: Float[Array, "queries size"]
    association: Association

    def __init__(
        self, num_heads: int, input_size: int, n_queries: int = 1, *, key: Array, **options: Any
    ) -> None:
        query_key, key = jax.random.split(as_one_key(key))
        self.association = Association(num_heads, input_size, key=key, **options)
        self.queries = _learned(query_key, "n_queries", n_queries, self.association.query_proj)

    def __call__(
        self,
        rows: Rows,
        mask: ArrayLike | None = None,
        *,
        beta: ArrayLike | None = None,
        key: Array | None = None,
    ) -> Float[Array, "queries output_size"]:
        """One summary for each query. `mask` is True for the rows in use."""
        return self.association(self.queries, rows, mask=mask, beta=beta, key=key)

    def weights(
        self, rows: Rows, mask: ArrayLike | None = None
    ) -> Float[Array, "heads queries rows"]:
        """How much each row counts in each summary."""
        return self.association.weights(self.queries, rows, mask)


@register("lookup")
class Lookup(eqx.Module):
    """Ramsauer's `HopfieldLayer`: learned keys and values that queries retrieve.

    `options` are those of `Association`.

    Args:
        num_heads, query_size: as in `Association`.
        n_patterns: the pairs of key and value to learn.
    """

    keys: Float[Array, "patterns key_size"]
    values: Float[Array, "patterns value_size"]
    association: Association

    def __init__(
        self, num_heads: int, query_size: int, n_patterns: int, *, key: Array, **options: Any
    ) -> None:
        first, second, key = jax.random.split(as_one_key(key), 3)
        self.association = Association(num_heads, query_size, key=key, **options)
        self.keys = _learned(first, "n_patterns", n_patterns, self.association.key_proj)
        self.values = _learned(second, "n_patterns", n_patterns, self.association.value_proj)

    def __call__(
        self,
        queries: Rows,
        mask: ArrayLike | None = None,
        *,
        beta: ArrayLike | None = None,
        key: Array | None = None,
    ) -> Float[Array, "queries output_size"]:
        """What each query retrieves. `mask` is True for the patterns in use."""
        return self.association(queries, self.keys, self.values, mask, beta=beta, key=key)

    def weights(
        self, queries: Rows, mask: ArrayLike | None = None
    ) -> Float[Array, "heads queries patterns"]:
        """How much each query takes of each pattern."""
        return self.association.weights(queries, self.keys, mask)


def _learned(key: Array, name: str, count: int, linear: eqx.nn.Linear) -> Rows:
    shape = as_count(name, count, minimum=1), linear.weight.shape[1]
    return jax.random.normal(key, shape, linear.weight.dtype)
