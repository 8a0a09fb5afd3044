"""Networks that step through stored patterns in order."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, Num

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.backend.keys import Keys
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.driven import with_input
from hopjax.core.dynamics import Carry, Dynamics, Flags, Outlook
from hopjax.core.engine.pairwise_couplings import Overlaps
from hopjax.core.inputs.checks import as_choice, as_count, as_scalar, is_concrete, require
from hopjax.core.inputs.spins import are_spins, as_patterns, require_units, widened
from hopjax.core.inputs.weights import as_bias, as_scale, require_fields_fit
from hopjax.core.network import Network, require_network
from hopjax.core.networks.duals import dual_patterns
from hopjax.core.networks.overlap import OverlapNetwork
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.stability import KeepsPatterns, PatternNetwork
from hopjax.core.registry import register
from hopjax.core.updates import Synchronous


@register("sequence")
class SequenceNetwork(PairwiseNetwork, KeepsPatterns):
    """W = Σ x^(p+1) (x^p)ᵀ / N, kept as its patterns."""

    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Int[Array, "*batch units"]:
        overlaps = matmul(states, self.pattern_bytes.T, bound=self.n_units)
        return matmul(jnp.roll(overlaps, 1, -1), self.pattern_bytes, bound=self.pattern_bytes.size)

    def is_symmetric(self) -> bool:
        return len(self.pattern_bytes) <= 2

    def couplings(self, n_cues: int) -> Overlaps:
        following = jnp.roll(self.pattern_bytes, -1, 0)
        return Overlaps(self.pattern_bytes.T, jnp.zeros(self.n_units, jnp.int32), following.T)

    def default_dynamics(self) -> Synchronous:
        return Synchronous()


@register("polynomial sequence")
class PolynomialSequence(PatternNetwork):
    """h = Σ x^(p+1) (m^p)^power, where m^p is the overlap with pattern p."""

    power: int = eqx.field(static=True)

    def fields(self, states: ArrayLike) -> Float[Array, "*batch units"]:
        overlaps = matmul(self.as_states(states), self.pattern_bytes.T, bound=self.n_units).astype(
            float
        )
        # Dividing by a power of two near the largest keeps the terms in range without rounding
        # them. The factor that undoes it has a floor, since a tiny field must still keep its sign.
        size = jnp.ldexp(1.0, jnp.frexp(jnp.abs(overlaps).max(-1, keepdims=True))[1])
        votes = jnp.roll(overlaps / size, 1, -1) ** self.power
        return matmul(votes, self.pattern_bytes) * jnp.maximum(
            (size / self.n_units) ** self.power, 1e-20
        )

    def default_dynamics(self) -> Synchronous:
        return Synchronous()


@register("overlap sequence")
class OverlapSequence(OverlapNetwork):
    """An overlap network whose default dynamics is synchronous."""

    def default_dynamics(self) -> Any:
        return Synchronous()


@register("sequence response")
class _Response(eqx.Module):
    """gain × m, or its softmax."""

    gain: Float[Array, ""]
    is_exponential: bool = eqx.field(static=True)

    def __call__(self, overlaps: Float[Array, "patterns"]) -> Float[Array, "patterns"]:
        sums = self.gain * overlaps
        return jax.nn.softmax(sums) if self.is_exponential else sums


def sequence(patterns: ArrayLike, power: int = 1, *, rule: str = "hebbian") -> Any:
    """A network that steps through the patterns in order, and from the last to the first.

    Its field is Σ x^(p+1) f(m^p). A unit's own state counts in the overlaps m.

    Args:
        power: f = m^power. 1 is the Hebbian sequence rule. Higher ones, up to 12, are the
            polynomial form of Chaudhry et al. (2023).
        rule: "exponential", for f = softmax(N m); or "projection", for f = C⁺ m with the patterns'
            own overlaps C, which follows any linearly independent patterns.
    """
    rows = as_patterns(patterns)
    if as_choice("rule", rule, ("hebbian", "exponential", "projection")) != "hebbian":
        require(power == 1, f"The {rule} rule has no power. Leave it out.")
        response = _Response(as_scalar("gain", rows.shape[1], 0), rule == "exponential")
        following = jnp.roll(rows, -1, 0)
        if rule == "projection":
            duals = dual_patterns(rows)
            following = matmul(matmul(duals, duals.T), following)
        return OverlapSequence(rows, response, following)
    require(
        as_count("power", power, minimum=1) <= 12,
        "power must be at most 12, past which float32 loses terms.",
    )
    if power > 1:
        return PolynomialSequence(rows, int(power))
    require_fields_fit(rows)
    scale = as_scale(1 / rows.shape[1], is_concrete(rows) or are_spins(rows).all())
    return SequenceNetwork(rows, as_bias(None, rows.shape[1])[0], scale)


class Delayed(Dynamics):
    """Adds the field that `network` gave `delay` steps before the next state, to any dynamics.

    With a Hebbian network, and a stronger sequence as the delayed one, each pattern is held for
    `delay` steps (Sompolinsky and Kanter 1986). Before the start, the delayed field is zero.

    Example::

        slow = hj.cycles.Delayed(1.5 * hj.cycles.sequence(patterns), 10)
        hj.run(hj.classic.hebbian(patterns), patterns[0], slow, steps=100)
    """

    network: Network
    delay: int = eqx.field(static=True)
    dynamics: Dynamics

    def __init__(self, network: Network, delay: int, dynamics: Dynamics | None = None) -> None:
        require_network(network)
        self.network, self.delay = network, as_count("delay", delay, minimum=1)
        self.dynamics = Synchronous() if dynamics is None else dynamics

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> "Delayed":
        require_units("The states of the delayed network", shape, self.network.n_units)
        return with_fields(self, dynamics=self.dynamics.prepare(shape, steps, has_key))

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return self.dynamics.outlook(steps, has_key)

    def init(self, network: Network, states: Num[Array, "cues units"]) -> Carry:
        waiting = jnp.zeros((len(states), self.delay - 1, network.n_units))
        return Carry(states, (waiting, self.dynamics.init(network, states).cache))

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        waiting, own = carry.cache
        latest = self.network.fields(widened(carry.states)).astype(waiting.dtype)
        queue = jnp.concatenate([waiting, latest[:, None]], axis=1)
        after = self.dynamics.step(
            with_input(network, queue[:, 0]), Carry(carry.states, own), index, key
        )
        return Carry(after.states, (queue[:, 1:], after.cache))

    def failed(self, carry: Carry) -> Flags:
        return self.dynamics.failed(Carry(carry.states, carry.cache[1]))
