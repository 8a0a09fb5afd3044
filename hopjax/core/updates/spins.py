"""What every update of ±1 units shares: a temperature, a rule for ties, and clamped units."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Int8, Num

from hopjax.core.backend.accelerators import cond_on_cpu
from hopjax.core.backend.arithmetic import is_integer, row_sums
from hopjax.core.backend.flagged import where_flagged
from hopjax.core.backend.keys import Keys, has_one_each
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.backend.sharding import varying
from hopjax.core.driven import split_input
from hopjax.core.dynamics import Carry, Dynamics, Flags, Outlook
from hopjax.core.engine.raw_fields import Ties, raw_fields, raw_rounding
from hopjax.core.engine.stepper import Batch, Step, Stepped, Stepper
from hopjax.core.engine.update_rule import TIES, UpdateRule
from hopjax.core.inputs.checks import (
    as_choice,
    as_mask,
    as_within,
    is_concrete,
    on_device,
    require,
)
from hopjax.core.inputs.schedules import IS_SCHEDULE, Schedule, with_traced_schedules
from hopjax.core.inputs.spins import NOT_A_SPIN, are_spins, spins_from
from hopjax.core.network import Network
from hopjax.core.temperature import cold_outlook, require_noise_for

Spins = Int8[Array, "cues units"]


class Conditions(NamedTuple):
    """What one update depends on, apart from the network and the states."""

    ties: Ties
    step: Int[Array, ""]
    key: Keys
    rows: Int[Array, "cues"]  # each cue's place in the whole batch

    def of_cues(self, cues: Int[Array, "some"]) -> "Conditions":
        """For some of the cues."""
        ties = jax.tree.map(lambda array: array[cues] if array.ndim == 2 else array, self.ties)
        key = self.key[cues] if has_one_each(self.key) else self.key
        return Conditions(ties, self.step, key, self.rows[cues])


class SpinDynamics(Dynamics):
    """A unit takes +1 with probability 1 / (1 + exp(−2h/T)). Subclasses say in what order."""

    stops_early: ClassVar[bool] = True
    moves_spins: ClassVar[bool] = True

    temperature: Float[Array, "*#batch"] | Schedule = eqx.field(metadata=IS_SCHEDULE)
    tie: str = eqx.field(static=True)
    clamped: Bool[Array, "*batch units"] | None
    # Where keys are broadcast: each cue's place among those that share its key.
    streams: Int[Array, "cues"] | None = eqx.field(default=None, kw_only=True)

    def __init__(self, temperature: ArrayLike | Schedule, tie: str, clamped: Any) -> None:
        if callable(temperature):
            self.temperature = temperature
        elif type(temperature) is float and temperature == 0:
            # The default. Copying it to the device would take a fifth of a small call's time.
            self.temperature = np.zeros((), jax.dtypes.canonicalize_dtype(float))  # type: ignore[assignment]
        else:
            self.temperature = as_within("temperature", temperature, low=0)
        self.tie = as_choice("tie", tie, TIES)
        self.clamped = None if clamped is None else on_device(as_mask("clamped", clamped))

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """That of the temperatures, against which the batch of cues is broadcast."""
        return () if callable(self.temperature) else self.temperature.shape

    @property
    def together(self) -> int:
        """How many neighbouring cues act on each other, and so must stay on one worker."""
        return 1

    def suits(self, network: Network) -> Any:
        """Raises for a network that it cannot move, or if that is traced, says whether it can."""
        return True

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        require(
            len(carry.states) % math.prod(self.batch_shape) == 0,
            f"There are {len(carry.states)} cues for temperatures of shape {self.batch_shape}.",
        )
        network, external = split_input(network)
        ties = self._ties(network).under(external)
        conditions = Conditions(ties, index, key, jnp.arange(len(carry.states), dtype=jnp.int32))
        states = self._update(network, carry.states.astype(jnp.int8), conditions)
        return carry._replace(states=states.astype(carry.states.dtype))

    @abstractmethod
    def _update(self, network: Network, states: Spins, conditions: Conditions) -> Spins:
        """Update every unit once. One whose field is not finite becomes `NOT_A_SPIN`."""

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return cold_outlook(super().outlook(steps, has_key), self.temperature, steps, has_key)

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        fitted = with_traced_schedules(self)
        temperature = fitted.temperature
        if self.batch_shape:
            xp = np if is_concrete(temperature) else jnp
            fitted = with_fields(
                fitted, temperature=xp.broadcast_to(temperature, shape[:-1]).ravel()
            )
        if self.clamped is not None:
            mask = jnp.broadcast_to(as_mask("clamped", self.clamped, shape), shape)
            fitted = with_fields(fitted, clamped=mask.reshape(-1, shape[-1]))
        require_noise_for(temperature, steps, has_key)
        return fitted

    def failed(self, carry: Carry) -> Flags:
        return ~are_spins(carry.states)

    def _ties(self, network: Network) -> Ties:
        """A field that is zero but for rounding is a tie, or the order of a sum would decide it."""
        ties = varying(Ties.of(network))

        def widen() -> Ties:
            rounding = jnp.asarray(raw_rounding(network), float)
            return varying(ties._replace(low=ties.low - rounding, high=ties.high + rounding))

        if callable(self.temperature):
            return widen()
        return cond_on_cpu(jnp.any(self.temperature == 0), widen, lambda: ties)

    def _rule(self, conditions: Conditions, dtype: Any) -> UpdateRule:
        return UpdateRule(conditions.ties, self.tie, self._temperatures(conditions), dtype)

    def _temperatures(self, conditions: Conditions) -> Float[Array, "*#cues"]:
        if callable(self.temperature):
            return jnp.asarray(self.temperature(conditions.step), float)
        if not self.batch_shape:
            return self.temperature
        return jnp.ravel(self.temperature)[conditions.rows % self.temperature.size]

    def _wants_to_flip(self, network: Network, states: Spins, ties: Ties, rows: Array) -> Flags:
        """Which cues have a unit that would flip at zero temperature."""
        fields = raw_fields(network, states)
        rule = UpdateRule(ties, self.tie, 0.0, fields.dtype)
        wanted = decide(states, fields, rule.thresholds(states, self._clamped_rows(rows)))
        return row_sums(wanted != states)

    def _clamped_rows(self, rows: Int[Array, "cues"]) -> Bool[Array, "cues units"] | None:
        if self.clamped is None:
            return None
        # Outside a call, one row may stand for all.
        return jnp.take(jnp.atleast_2d(self.clamped), rows, axis=0, mode="clip")

    def _thresholds(
        self, states: Spins, conditions: Conditions, dtype: Any
    ) -> Num[Array, "cues units"]:
        key, rows = conditions.key, conditions.rows
        rule = self._rule(conditions, dtype)
        return rule.thresholds(states, self._clamped_rows(rows), key, self._streams(key, rows))

    def _streams(self, key: Keys, rows: Int[Array, "cues"]) -> Int[Array, "cues"]:
        """Each cue's noise stream: its place in the call that its key alone would make."""
        if self.streams is not None:
            return jnp.take(self.streams, rows, mode="clip")
        return rows % self.together if has_one_each(key) else rows


def cues_together(dynamics: Dynamics) -> int:
    """How many neighbouring cues must stay on one worker."""
    return dynamics.together if isinstance(dynamics, SpinDynamics) else 1


def decide(states: Spins, fields: Num[Array, "cues units"], thresholds: Array) -> Spins:
    """+1 where a field reaches its threshold. A unit that has met a bad field stays marked."""
    after = spins_from(fields >= thresholds)
    if is_integer(fields):
        return after
    return jnp.where(jnp.isfinite(fields) & (states != NOT_A_SPIN), after, NOT_A_SPIN)


class KeptTies(Stepper):
    """The fast path of any update: the ties are found once, settled cues are left out, and rest
    needs no further step."""

    ties: Ties

    @classmethod
    def for_call(cls, network: Network, dynamics: Any, batch: Batch) -> Stepper:
        return cls(dynamics._ties(network))

    def advance(self, step: Step, carry: Carry, workspace: Any, running: Flags) -> Stepped:
        before, conditions = carry.states.astype(jnp.int8), self._conditions(step)

        def update(cues: Int[Array, "some"] | None) -> Spins:
            if cues is None:
                return step.dynamics._update(step.network, before, conditions)
            return step.dynamics._update(step.network, before[cues], conditions.of_cues(cues))

        if step.settles:
            after = where_flagged(running, update, before)
        else:
            after = jnp.where(running[:, None], update(None), before)
        return Stepped(Carry(after.astype(carry.states.dtype)), None, row_sums(after != before))

    def at_rest(self, step: Step, carry: Carry, workspace: Any) -> Flags:
        states = self.carry(carry, workspace).states.astype(jnp.int8)
        ties = self.ties.under(step.external)
        return ~step.dynamics._wants_to_flip(step.network, states, ties, step.rows)

    def _conditions(self, step: Step) -> Conditions:
        return Conditions(self.ties.under(step.external), step.number, step.key, step.rows)
