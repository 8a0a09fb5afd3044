"""The two kinds of machine, and drawing from them. Visible units come first in a state."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, Int8, Num

from hopjax.core.backend.arithmetic import matmul, without_diagonal
from hopjax.core.driver import run
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_count, as_mask, as_numbers, as_one_key, require
from hopjax.core.inputs.schedules import Schedule
from hopjax.core.inputs.spins import as_spins, require_units, widened
from hopjax.core.networks.bipartite import BipartiteNetwork
from hopjax.core.networks.dense import DenseNetwork
from hopjax.core.registry import register
from hopjax.core.updates import Alternating, Asynchronous
from hopjax.patterns import random

_FIRST_WEIGHTS = 0.01


@register("boltzmann")
class Machine(DenseNetwork):
    """Symmetric weights among all units, with a zero diagonal. The last `n_hidden` are hidden.

    Its units are ±1, and its default dynamics samples exp(−E) (Ackley, Hinton and Sejnowski 1985).
    """

    n_hidden: int = eqx.field(static=True)

    def __init__(
        self, weights: ArrayLike, bias: ArrayLike | None = None, n_hidden: int = 0
    ) -> None:
        matrix = as_numbers("weights", weights).astype(float)
        super().__init__(matrix, bias)
        self.has_energy()
        require(matrix.diagonal() == 0, "weights must have a zero diagonal.")
        self.n_hidden = as_count("n_hidden", n_hidden)
        require(self.n_hidden < len(matrix), "n_hidden must leave at least one visible unit.")

    @classmethod
    def random(cls, key: Array, n_visible: int, n_hidden: int = 0) -> "Machine":
        """Small random weights, from which to learn."""
        n_units = as_count("n_visible", n_visible, minimum=1) + as_count("n_hidden", n_hidden)
        # Hidden units among many weights tell themselves apart only slowly from a tiny start.
        draws = 10 * _FIRST_WEIGHTS * jax.random.normal(as_one_key(key), (n_units, n_units))
        return cls(without_diagonal(draws + draws.T) / n_units**0.5, None, n_hidden)

    @property
    def n_visible(self) -> int:
        return self.n_units - self.n_hidden

    def default_dynamics(self) -> Dynamics:
        return self.sampler()

    def sampler(self, temperature: ArrayLike | Schedule = 1.0, clamped: Any = None) -> Dynamics:
        """The dynamics that samples exp(−E/T)."""
        return Asynchronous("sequential", temperature, clamped=clamped)


@register("restricted boltzmann")
class RestrictedMachine(BipartiteNetwork):
    """Weights of shape (visible, hidden), and none within a layer. The bias covers both layers."""

    def __init__(self, weights: ArrayLike, bias: ArrayLike | None = None) -> None:
        super().__init__(as_numbers("weights", weights).astype(float), bias)

    @classmethod
    def random(cls, key: Array, n_visible: int, n_hidden: int) -> "RestrictedMachine":
        """Small random weights, from which to learn."""
        shape = as_count("n_visible", n_visible, 1), as_count("n_hidden", n_hidden, 1)
        return cls(_FIRST_WEIGHTS * jax.random.normal(as_one_key(key), shape))

    @property
    def n_visible(self) -> int:
        return self.weights.shape[-2]

    def default_dynamics(self) -> Dynamics:
        return self.sampler()

    def sampler(self, temperature: ArrayLike | Schedule = 1.0, clamped: Any = None) -> Dynamics:
        """The dynamics that samples exp(−E/T)."""
        return Alternating("left", temperature, clamped=clamped)

    def hidden_fields(self, visible: Num[Array, "*batch visible"]) -> Float[Array, "*batch hidden"]:
        """The tanh of each is that hidden unit's mean."""
        sums = matmul(visible, self.weights)
        return sums + jnp.broadcast_to(self.bias[self.n_visible :], sums.shape)

    def visible_fields(self, hidden: Num[Array, "*batch hidden"]) -> Float[Array, "*batch visible"]:
        """The tanh of each is that visible unit's mean."""
        sums = matmul(hidden, self.weights.T)
        return sums + jnp.broadcast_to(self.bias[: self.n_visible], sums.shape)


AnyMachine = Machine | RestrictedMachine


def require_machine(machine: Any) -> None:
    """Refuse any other network."""
    if not isinstance(machine, AnyMachine):
        raise TypeError(
            f"Expected a Machine or a RestrictedMachine, not {type(machine).__name__}. "
            "For another network, use Machine(network.matrix(), network.bias)."
        )


def as_visible(machine: AnyMachine, values: ArrayLike, name: str) -> Int8[Array, "*batch visible"]:
    """States of the visible units."""
    require_machine(machine)
    spins = as_spins(values, name)
    require_units(name, spins.shape, machine.n_visible)
    return spins


def sample(
    machine: AnyMachine,
    n_samples: int,
    *,
    key: Array,
    steps: int = 1000,
    temperature: ArrayLike | Schedule = 1.0,
    given: ArrayLike | None = None,
    known: ArrayLike | None = None,
) -> Int[Array, "samples units"]:
    """The ends of independent chains from random starts, hidden units included.

    Args:
        steps: the sweeps in each chain. Too few leave the samples near their starts.
        temperature: a number, or a function of the step for annealing.
        given: visible values to clamp: one state, or one for each sample.
        known: True for the visible units that `given` clamps; by default all.
    """
    require_machine(machine)
    require(given is not None or known is None, "known needs the values to clamp: pass given=.")
    start_key, key = jax.random.split(as_one_key(key))
    starts, clamped = random(start_key, n_samples, machine.n_units), None
    if given is not None:
        shape, values = (len(starts), machine.n_visible), as_visible(machine, given, "given")
        require(
            values.shape[:-1] in ((), (1,), shape[:1]), "Give one state, or one for each sample."
        )
        flags = as_mask("known", np.ones(shape[1], bool) if known is None else known, shape)
        hidden = (0, 0), (0, machine.n_units - machine.n_visible)
        clamped = jnp.pad(jnp.broadcast_to(flags, shape), hidden)
        starts = jnp.where(
            clamped, jnp.pad(jnp.broadcast_to(widened(values), shape), hidden), starts
        )
    return run(machine, starts, machine.sampler(temperature, clamped), steps=steps, key=key).state
