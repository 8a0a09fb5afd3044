"""Glauber and Metropolis dynamics: one unit at a time."""

from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int

from hopjax.core.driven import split_input
from hopjax.core.dynamics import Carry, Flags, Outlook
from hopjax.core.engine.colouring import ColourClasses
from hopjax.core.engine.couplings import Caches, Couplings, couplings_of
from hopjax.core.engine.stepper import Stepper
from hopjax.core.engine.sweep import Sweep, field_dtype
from hopjax.core.engine.update_rule import RULES, UpdateRule
from hopjax.core.inputs.checks import (
    as_choice,
    as_numbers,
    is_concrete,
    on_device,
    require,
)
from hopjax.core.inputs.schedules import Schedule
from hopjax.core.network import Network
from hopjax.core.temperature import GIVE_A_KEY
from hopjax.core.updates.kept_sweeps import KeptCaches
from hopjax.core.updates.spins import Conditions, SpinDynamics, Spins

Order = str | ColourClasses | ArrayLike


class Asynchronous(SpinDynamics):
    """One unit at a time. A step is one Monte Carlo sweep, of as many visits as there are units.

    Under Glauber, or heat-bath, dynamics (Glauber 1963) the unit takes +1 with probability
    1 / (1 + exp(−2h/T)). Under the rule of Metropolis et al. (1953) it flips with probability
    min(1, exp(−2sh/T)).

    Args:
        order: "random" (a new permutation each sweep), "replacement" (an independent choice for
            each visit), "sequential", a permutation of the units, or `hj.colour_classes(network)`.
        temperature: a number, an array that broadcasts over the batch axes, or a function of the
            step such as an optax schedule.
        tie: what a zero field gives at zero temperature: "up", "down" or "keep".
        clamped: True for units that never change; one row, or a row for each cue.
        rule: "glauber" or "metropolis". They are the same at zero temperature.
    """

    fast_path: ClassVar[type[Stepper]] = KeptCaches

    rule: str = eqx.field(static=True)
    shuffles: bool = eqx.field(static=True)  # whether the order is random, in either way
    with_replacement: bool = eqx.field(static=True)
    permutation: Int[Array, "units"] | None
    classes: ColourClasses | None

    def __init__(
        self,
        order: Order = "random",
        temperature: ArrayLike | Schedule = 0.0,
        tie: str = "up",
        clamped: ArrayLike | None = None,
        rule: str = "glauber",
    ) -> None:
        super().__init__(temperature, tie, clamped)
        self.rule = as_choice("rule", rule, RULES)
        self.shuffles, self.with_replacement = False, False
        self.permutation, self.classes = None, None
        if isinstance(order, str):
            as_choice("order", order, ("random", "replacement", "sequential"))
            self.shuffles, self.with_replacement = order != "sequential", order == "replacement"
        elif isinstance(order, ColourClasses):
            self.permutation, self.classes = order.order, order
        else:
            units = as_numbers("order", order)
            advice = "order must list each unit exactly once, as integers counting from 0."
            require(units.ndim == 1 and units.dtype.kind in "iu", advice)
            require(_is_permutation(units), advice)
            self.permutation = on_device(units, np.int32)

    def suits(self, network: Any) -> Any:
        if self.classes is None or not hasattr(network, "edges"):
            return True
        fit = self.classes.fit(*network.edges()[:2])
        require(
            fit, "These colour classes were made for other edges. Use hj.colour_classes(network)."
        )
        return fit

    def unsettled(self, network: Network, carry: Carry) -> Flags:
        if not self.with_replacement:
            return super().unsettled(network, carry)
        network, external = split_input(network)
        ties, rows = self._ties(network).under(external), jnp.arange(len(carry.states))
        return self._wants_to_flip(network, carry.states.astype(jnp.int8), ties, rows)

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        outlook = super().outlook(steps, has_key)
        if self.shuffles:  # random orders come back to a state without being on a cycle
            return outlook._replace(repeats=False)
        if self.permutation is None or self.classes is not None:
            return outlook
        return outlook._replace(valid=outlook.valid & _is_permutation(self.permutation))

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        _require_key(self.shuffles, has_key)
        listed = shape[-1] if self.permutation is None else len(self.permutation)
        require(listed == shape[-1], f"order lists {listed} units. List all {shape[-1]}.")
        return super().prepare(shape, steps, has_key)

    def _update(self, network: Network, states: Spins, conditions: Conditions) -> Spins:
        _require_key(self.shuffles, conditions.key is not None)
        couplings = couplings_of(network, len(states))
        caches = couplings.caches(network, states)
        sweep = self._sweep(couplings, caches, conditions)
        return sweep(states, caches, jnp.ones(len(states), bool)).states

    def _sweep(self, couplings: Couplings, caches: Caches, conditions: Conditions) -> Sweep:
        order, key, rows = self.permutation, conditions.key, conditions.rows
        if order is None and not self.shuffles:
            order = jnp.arange(conditions.ties.low.shape[-1], dtype=jnp.int32)
        rule = self._rule(conditions, field_dtype(couplings, caches))
        streams, clamped = self._streams(key, rows), self._clamped_rows(rows)
        return Sweep(couplings, rule, order, key, streams, clamped, self.with_replacement)

    def _rule(self, conditions: Conditions, dtype: Any) -> UpdateRule:
        temperatures = self._temperatures(conditions)
        return UpdateRule(conditions.ties, self.tie, temperatures, dtype, self.rule)


def _require_key(shuffles: bool, has_key: bool) -> None:
    require(
        has_key or not shuffles,
        f"A random update order needs a key. {GIVE_A_KEY}, "
        'or choose hj.Asynchronous(order="sequential").',
    )


def _is_permutation(units: Any) -> Any:
    xp = np if is_concrete(units) else jnp
    return (xp.sort(units) == xp.arange(len(units), dtype=np.int32)).all()
