"""Parallel tempering: replicas at several temperatures, which exchange their states."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Num

from hopjax.core.backend.arithmetic import dots
from hopjax.core.backend.keys import Keys, spare_uniforms
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.driven import split_input
from hopjax.core.dynamics import Carry, Flags
from hopjax.core.engine.stepper import Batch, Step, Stepped, Stepper
from hopjax.core.inputs.checks import as_numbers, known_now, require
from hopjax.core.inputs.spins import widened
from hopjax.core.network import Network
from hopjax.core.updates.asynchronous import Asynchronous, Order
from hopjax.core.updates.kept_sweeps import KeptCaches

Rows = Int[Array, "cues"]


class Swaps(NamedTuple):
    """The memory of `hj.Tempering`. It counts on through results that are continued.

    Attributes:
        accepted, tried: swaps between each temperature and the next.
        replica: the row in which the state that is now here began.
    """

    accepted: Int[Array, "*batch temperatures"]
    tried: Int[Array, "*batch temperatures"]
    replica: Int[Array, "*batch temperatures"]

    @property
    def swap_rates(self) -> Float[Array, "*batch temperatures-1"]:
        """The fraction of swaps accepted, between each temperature and the next."""
        return self.accepted[..., :-1].astype(float) / self.tried[..., :-1].astype(float)


class _Places(NamedTuple):
    inner: Any
    slots: Rows  # where in its ladder each temperature's state is kept


class _SwappedLabels(Stepper):
    """States and their caches stay where they are, and exchange their temperatures instead."""

    is_scalar: ClassVar[bool] = True

    inner: Stepper
    together: int

    @classmethod
    def for_call(cls, network: Network, dynamics: Any, batch: Batch) -> Stepper:
        return cls(KeptCaches.for_call(network, dynamics, batch), dynamics.together)

    def workspace(self, network: Network, dynamics: Any, carry: Carry) -> _Places:
        slots = jnp.arange(len(carry.states), dtype=jnp.int32) % self.together
        return _Places(self.inner.workspace(network, dynamics, carry), slots)

    def advance(self, step: Step, carry: Carry, workspace: _Places, running: Flags) -> Stepped:
        places = self._places(workspace)
        rows = jnp.zeros_like(places).at[places].set(jnp.arange(len(places), dtype=jnp.int32))
        swept = self.inner.advance(step.of_cues(rows), carry, workspace.inner, running[rows])
        carry = carry._replace(states=swept.carry.states)
        workspace = workspace._replace(inner=swept.workspace)
        energies = jnp.where(running, self.energies(step.network, carry, workspace), jnp.nan)
        partners, swaps = step.dynamics._exchange(
            step, carry.cache, energies, lambda: self.carry(carry, workspace).states
        )
        workspace = workspace._replace(slots=workspace.slots[partners])
        return Stepped(carry._replace(cache=swaps), workspace, running)

    def carry(self, carry: Carry, workspace: _Places) -> Carry:
        states = self.inner.carry(carry, workspace.inner).states
        return carry._replace(states=states[self._places(workspace)])

    def energies(self, network: Network, carry: Carry, workspace: _Places) -> Float[Array, "cues"]:
        return self.inner.energies(network, carry, workspace.inner)[self._places(workspace)]

    def _places(self, workspace: _Places) -> Rows:
        rows = jnp.arange(len(workspace.slots), dtype=jnp.int32)
        return rows - rows % self.together + workspace.slots


class Tempering(Asynchronous):
    """Parallel tempering, or replica exchange (Hukushima and Nemoto 1996).

    States have shape (..., temperatures, units), and row k always samples temperature k. A step is
    one Monte Carlo sweep of each row. Neighbouring rows then swap their states with probability
    min(1, exp(Δβ ΔE)): the pairs (0, 1), (2, 3), … on even steps, and (1, 2), … on odd ones.

    Args:
        temperatures: two or more, all above zero.
        order, rule: as in `Asynchronous`.

    Example::

        result = hj.run(network, states, hj.Tempering([0.5, 0.7, 1.0]), steps=1000, key=key)
        print(result.memory.swap_rates)
    """

    fast_path: ClassVar[type[Stepper]] = _SwappedLabels

    def __init__(
        self, temperatures: ArrayLike, order: Order = "random", rule: str = "glauber"
    ) -> None:
        ladder = as_numbers("temperatures", temperatures)
        require(
            ladder.ndim == 1 and len(ladder) > 1,
            f"temperatures must be a list of two or more, not shape {ladder.shape}.",
        )
        require(ladder > 0, "Tempering needs temperatures above zero.")
        super().__init__(order, ladder, rule=rule)

    @property
    def together(self) -> int:
        return self.batch_shape[0]

    def suits(self, network: Any) -> Any:
        has_energy = network.has_energy() if hasattr(network, "has_energy") else True
        is_warm = jnp.all(jnp.asarray(self.temperature) > 0)
        return super().suits(network) & has_energy & _lacks_self_couplings(network) & is_warm

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        return with_fields(super().prepare(shape, steps, has_key), temperature=self.temperature)

    def init(self, network: Network, states: Num[Array, "cues units"]) -> Carry:
        rows = jnp.arange(len(states), dtype=jnp.int32)
        return Carry(states, Swaps(0 * rows, 0 * rows, rows % self.together))

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        states = super().step(network, carry, index, key).states
        network, external = split_input(network)
        rows = jnp.arange(len(states), dtype=jnp.int32)
        step = Step(network, self, index, key, external, rows, settles=False)
        energies = network.energy(widened(states))
        partners, swaps = self._exchange(step, carry.cache, energies, lambda: states)
        return Carry(states[partners], swaps)

    def _exchange(
        self, step: Step, swaps: Swaps, energies: Array, states: Callable[[], Array]
    ) -> tuple[Rows, Swaps]:
        """The row whose state each row takes, and the counts afterwards."""

        def less_next(values: Array) -> Array:
            return values - jnp.roll(values, -1, axis=0)

        rung = step.rows % self.together
        beta = 1 / jnp.asarray(self.temperature)[rung]
        gain = less_next(beta) * less_next(energies.astype(beta.dtype))
        if step.external is not None:  # which may differ between the rows
            pull = beta[:, None] * jnp.atleast_2d(step.external).astype(beta.dtype)
            gain -= dots(less_next(pull), less_next(states().astype(beta.dtype)))
        is_due = (rung % 2 == step.number % 2) & (rung < self.together - 1)
        uniform = spare_uniforms(step.key, self._streams(step.key, step.rows))
        accepted = (is_due & (jnp.log(uniform).astype(gain.dtype) < gain)).astype(jnp.int32)
        tried = (is_due & ~jnp.isnan(gain)).astype(jnp.int32)
        partners = jnp.arange(len(rung), dtype=jnp.int32) + accepted - jnp.roll(accepted, 1)
        after = Swaps(swaps.accepted + accepted, swaps.tried + tried, swaps.replica[partners])
        return partners, after


def _lacks_self_couplings(network: Any) -> Any:
    """With them, sweeps do not sample the energy by which swaps are judged."""
    if not hasattr(network, "self_couplings"):
        return True
    is_hollow = known_now(_is_hollow, network)
    require(
        is_hollow,
        "Tempering needs weights with a zero diagonal. A diagonal adds to the fields, but only a "
        "constant to the energy. Set it to zero.",
    )
    return is_hollow


@filter_jit
def _is_hollow(network: Any) -> Bool[Array, ""]:
    return jnp.all(network.self_couplings() == 0)
