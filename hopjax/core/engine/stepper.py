"""How the loop takes a step. `PlainStepper` calls the dynamics, and a fast path must equal it."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.keys import Keys, has_one_each
from hopjax.core.driven import External, with_input
from hopjax.core.dynamics import Carry, Dynamics, Flags
from hopjax.core.engine.choice import may_use
from hopjax.core.engine.cue_axes import CueAxes
from hopjax.core.inputs.spins import widened
from hopjax.core.network import Network
from hopjax.core.rest import Drift, Motion, before_motion, judge_rest


class Step(NamedTuple):
    """Everything that one step depends on, apart from the carry."""

    network: Network
    dynamics: Any
    number: Int[Array, ""]
    key: Keys
    external: External | None
    rows: Int[Array, "cues"]  # each cue's place in the whole batch
    settles: bool  # whether cues are expected to stop

    def of_cues(self, cues: Int[Array | np.ndarray, "some"]) -> "Step":
        """For some of the cues, or for all in another order."""
        key = self.key[cues] if has_one_each(self.key) else self.key
        is_shared = self.external is None or self.external.ndim == 1
        external = self.external if is_shared else self.external[cues]  # type: ignore[index]
        return self._replace(key=key, external=external, rows=self.rows[cues])


class Batch(NamedTuple):
    """What a fast path may ask about a call."""

    n_cues: int
    n_shares: int  # into which they are dealt, for workers or devices
    settles: bool
    has_own_keys: bool


class Stepped(NamedTuple):
    """The outcome of a step."""

    carry: Carry
    workspace: Any
    moved: Flags


class Stepper(eqx.Module):
    """Built once for a call, by `for_call`.

    Its workspace is what it keeps for each cue between steps. No result depends on that. If it
    keeps the states there in a form of its own, `carry` gives them back.
    """

    # Whether it takes cues in turn on a CPU. Settled cues then cost nothing, and threads share
    # the others by the first axis of the workspace.
    is_scalar: ClassVar[bool] = False

    @classmethod
    def for_call(cls, network: Network, dynamics: Any, batch: Batch) -> "Stepper":
        """A fast path of this kind, or of one that suits the call better."""
        raise NotImplementedError

    def workspace(self, network: Network, dynamics: Any, carry: Carry) -> Any:
        """The workspace before the first step."""
        return None

    @abstractmethod
    def advance(self, step: Step, carry: Carry, workspace: Any, running: Flags) -> Stepped:
        """Step the running cues, and leave the others."""

    def carry(self, carry: Carry, workspace: Any) -> Carry:
        """The carry as the dynamics' own steps would have left it."""
        return carry

    def energies(self, network: Network, carry: Carry, workspace: Any) -> Float[Array, "cues"]:
        """The energy of each cue. The caller has checked that the network has one."""
        return network.energy(widened(self.carry(carry, workspace).states))

    def at_rest(self, step: Step, carry: Carry, workspace: Any) -> Flags:
        """Which cues one more steady step would leave where they are."""
        return ~self.advance(step, carry, workspace, jnp.ones(len(carry.states), bool)).moved

    def leap(self, step: Step, carry: Carry, n_steps: Int[Array, ""]) -> Carry | None:
        """The carry after many steady steps at once, if there is a short cut."""
        return None

    def known_period(self, step: Step, carry: Carry) -> Int[Array, "cues"] | None:
        """Each cue's period under steady steps where it is known without walking it, else 0."""
        return None


def fast_stepper(network: Network, dynamics: Dynamics) -> type[Stepper] | None:
    """The dynamics' fast path, unless it is switched off or would pass over an override."""
    is_allowed = may_use(dynamics, "fast_path", "init", "step", "moved", "unsettled")
    takes_input_as_usual = not hasattr(type(network), "with_input")
    return dynamics.fast_path if is_allowed and takes_input_as_usual else None  # type: ignore[attr-defined]


class _Motions(NamedTuple):
    states: Motion | None
    memory: list[Motion | None]


class PlainStepper(Stepper):
    """Calls `dynamics.step`. If it `judges_rest`, a cue has moved if its state or memory has."""

    cue_axes: CueAxes
    judges_rest: bool = eqx.field(static=True)

    def __init__(self, cue_axes: CueAxes, judges_rest: bool) -> None:
        self.cue_axes, self.judges_rest = cue_axes, judges_rest

    def workspace(self, network: Network, dynamics: Dynamics, carry: Carry) -> _Motions | None:
        if not self.judges_rest:
            return None
        by_drift = not is_integer(carry.states) and type(dynamics).moved is Dynamics.moved
        return _Motions(
            before_motion(carry.states) if by_drift else None,
            [before_motion(a) if _is_real(a) else None for a in self.cue_axes.rows(carry.cache)],
        )

    def advance(self, step: Step, carry: Carry, workspace: Any, running: Flags) -> Stepped:
        network, dynamics = step.network, step.dynamics
        if step.external is not None:
            network = with_input(network, step.external)
        after = self._for_running(
            running, carry, dynamics.step(network, carry, step.number, step.key)
        )
        if after.states.dtype != carry.states.dtype:
            raise TypeError(
                f"{type(dynamics).__name__}.step turns {carry.states.dtype} states into "
                f"{after.states.dtype}. Convert them back with .astype, or if they are not ±1, "
                "give the network as_states and accepts methods."
            )
        if workspace is None:
            return Stepped(after, None, running)
        if workspace.states is None:
            motion, moved = None, dynamics.moved(carry.states, after.states)
        else:
            drift = dynamics.drift(network, carry, after, step.number)
            motion, at_rest = judge_rest(workspace.states, after.states, drift)
            moved = ~at_rest
        moved |= dynamics.unsettled(network, carry)
        motions, memory_moved = self._judge_memory(workspace.memory, carry, after)
        return Stepped(after, _Motions(motion, motions), moved | memory_moved)

    def _for_running(self, running: Flags, before: Carry, after: Carry) -> Carry:
        with jax.numpy_dtype_promotion("standard"):  # a narrower dtype does no harm
            states = jnp.where(running[:, None], after.states, before.states)
            memory = jax.tree.map(jnp.asarray, after.cache)
            return Carry(states, self.cue_axes.where(running, memory, before.cache))

    def _judge_memory(
        self, past: list[Motion | None], before: Carry, after: Carry
    ) -> tuple[list[Motion | None], Flags]:
        """Real numbers rest within rounding, and anything else when it is equal."""
        motions: list[Motion | None] = []
        moved = jnp.zeros(len(after.states), bool)
        arrays = self.cue_axes.rows(before.cache), self.cue_axes.rows(after.cache)
        for motion, old, new in zip(past, *arrays, strict=True):
            if motion is None:
                moved |= (new != old).any(1)
            else:
                beside = jnp.abs(after.states).max(1, keepdims=True)
                beside = beside if len(new) == len(beside) else beside.min(keepdims=True)
                motion, at_rest = judge_rest(motion, new, Drift(new - old), beside)
                moved |= ~at_rest
            motions.append(motion)
        return motions, moved


def _is_real(array: Array) -> bool:
    return array.size > 0 and jnp.issubdtype(array.dtype, jnp.floating)
