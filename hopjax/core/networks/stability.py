"""Stored patterns: handing them to a network as its own states, and whether they stay."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Int8, Int32, Num

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.driver import recall
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import (
    TracedCountError,
    as_numbers,
    as_portion,
    is_concrete,
    on_device,
    require,
)
from hopjax.core.inputs.spins import NOT_A_SPIN, are_spins, as_patterns, spins_from
from hopjax.core.network import Network, require_network


class Encoding(eqx.Module):
    """Between spins and a network's states, for patterns that were given as ±1 or as 0/1.

    Attributes:
        off: the value of a unit that is off, or None if the network's states are spins.
    """

    off: Num[Array, ""] | None

    def __init__(self, network: Network, patterns: ArrayLike) -> None:
        require_network(network)
        self.off = None
        if not network.has_spins:
            numbers = as_numbers("patterns", patterns)
            # A potential reads False as −1, and a memory of 0/1 patterns reads it as 0.
            false = network.as_states(jnp.zeros(as_patterns(numbers).shape, bool)).ravel()[0]
            self.off = jnp.where(~numbers.astype(bool).all(), false.astype(float), -1)

    def states(self, spins: Int8[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        """The states that stand for these spins."""
        if self.off is None:
            return spins
        return jnp.select([spins == 1, spins == -1], [1.0, self.off], jnp.nan)

    def spins(self, states: Num[Array, "*batch units"]) -> Int8[Array, "*batch units"]:
        """Each unit counts as the nearer of on and off."""
        if self.off is None:
            return states.astype(jnp.int8)
        values = states.astype(float)
        return jnp.where(jnp.isnan(values), NOT_A_SPIN, spins_from(values > (1 + self.off) / 2))


def stability(
    network: Network, patterns: ArrayLike, dynamics: Dynamics | None = None
) -> Bool[Array, "patterns"]:
    """Whether each pattern is a fixed point: no unit of it wants to flip.

    Real-valued units must come to rest nearer to the pattern's value than to the other one.

    Args:
        dynamics: by default the network's own. It sets what a tie gives.
    """
    encoding, rows = Encoding(network, patterns), as_patterns(patterns)
    cues, key = encoding.states(rows), jax.random.key(0)  # for dynamics that would need one
    if is_integer(network.as_states(cues)):
        return recall(network, cues, dynamics, key=key, max_steps=0).converged
    result = recall(network, cues, dynamics, key=key)
    require(result.state.shape == rows.shape, "Give patterns that hold every unit of the network.")
    return result.converged & (encoding.spins(result.state) == rows).all(-1)


class KeepsPatterns(eqx.Module):
    """For a network that keeps its `patterns`, and so can say whether it holds them."""

    pattern_bytes: Int8[Array, "patterns units"] = eqx.field(metadata={"saved_as": "patterns"})

    @property
    def patterns(self) -> Int32[Array, "patterns units"]:
        """The stored patterns."""
        return on_device(self.pattern_bytes, jnp.int32)

    @property
    def stable(self: Any) -> Bool[Array, "patterns"]:
        """Whether each pattern is a fixed point of the network's own dynamics."""
        return stability(self, self.patterns)


class PatternNetwork(Network, KeepsPatterns):
    """A network of ±1 units whose fields come straight from its patterns."""

    @property
    def n_units(self) -> int:
        return self.pattern_bytes.shape[-1]

    @property
    def is_stack(self) -> bool:
        return self.pattern_bytes.ndim > 2

    def accepts(self, states: Array) -> Bool[Array, "*batch"]:
        return are_spins(states) & are_spins(self.pattern_bytes).all()


def _has_spare_rows(network: "KeepsFirstPatterns") -> bool:
    return bool((network.count != network.pattern_bytes.shape[-2]).any())


class KeepsFirstPatterns(KeepsPatterns):
    """Only the first `count` rows are stored. The others let one program serve every count."""

    count: Int32[Array, ""]
    is_padded: bool = eqx.field(static=True, metadata={"restored_by": _has_spare_rows})

    def __init__(self, patterns: ArrayLike, count: ArrayLike | None) -> None:
        self.pattern_bytes, self.is_padded = as_patterns(patterns), count is not None
        n_rows = len(self.pattern_bytes)
        count, is_possible = as_portion("count", n_rows if count is None else count, n_rows)
        self.count = count if is_concrete(count) else jnp.where(is_possible, count, -1)

    @property
    def patterns(self) -> Int32[Array, "patterns units"]:
        """The stored patterns, without the rows past `count`."""
        if not self.is_padded:
            return super().patterns
        if not is_concrete(self.count) or self.count.ndim:
            raise TracedCountError(
                "count is traced, so the stored patterns have no fixed shape. Build the network "
                "from patterns[:count], or pass the patterns in use to hj.measure.stability."
            )
        return super().patterns[: int(self.count)]

    def is_stored(self) -> Bool[Array, "rows"]:
        """Which rows count."""
        return jnp.arange(len(self.pattern_bytes), dtype=jnp.int32) < self.count
