"""The `observe=` of a call: what is recorded, when, and whether only its mean is kept."""

import inspect
import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.closures import Closure
from hopjax.core.backend.cpu import get, put
from hopjax.core.backend.sharding import varying
from hopjax.core.dynamics import Carry, Dynamics
from hopjax.core.engine.cue_axes import CueAxes, first_carry
from hopjax.core.engine.raw_fields import has_raw_energy
from hopjax.core.engine.stepper import fast_stepper
from hopjax.core.inputs.checks import as_count, require
from hopjax.core.inputs.memory import count_bytes, require_memory
from hopjax.core.known_energies import energies_known

Records = Any  # a trace so far, or a `_Sums`


class Sight(NamedTuple):
    """What an observer needs of the cues, with None for the rest."""

    states: Any
    energies: Float[Array, "cues"] | None
    memory: Any


class _Sums(NamedTuple):
    """Kahan's summation: a plain float32 sum stops growing after 2²⁴ terms."""

    totals: Any
    errors: Any


class Timing(NamedTuple):
    """Observe after steps burn_in + every, burn_in + 2 every, … up to `steps`."""

    steps: int
    burn_in: int
    every: int
    average: bool

    @classmethod
    def checked(cls, steps: int, burn_in: Any, every: Any, average: bool) -> "Timing":
        """From the arguments of `run`."""
        timing = cls(
            steps, as_count("burn_in", burn_in), as_count("every", every, 1), bool(average)
        )
        require(
            timing.burn_in <= steps and (timing.n_records > 0 or not average),
            f"The first observation would follow step {timing.burn_in + timing.every:,}, and "
            f"there are only {steps:,}. steps counts the burn-in too.",
        )
        return timing

    @property
    def n_records(self) -> int:
        return (self.steps - self.burn_in) // self.every

    @property
    def is_every_step(self) -> bool:
        return self.burn_in == 0 and self.every == 1


class Observer(eqx.Module):
    """`function(states as rows, energies, step, memory)`, and when it is due."""

    function: Closure
    burn_in: Int[Array, ""]
    every: Int[Array, ""]
    n_records: Int[Array, ""]
    trace_length: int | None = eqx.field(static=True)  # None if only the mean is kept
    is_every_step: bool = eqx.field(static=True)
    sees_states: bool = eqx.field(static=True)
    sees_memory: bool = eqx.field(static=True)
    has_energy: Any  # whether the network has one, if the engine's energies are used; else None
    rows: jax.ShapeDtypeStruct = eqx.field(static=True)

    def __init__(
        self,
        observe: Callable[..., Any],
        timing: Timing,
        network: Any,
        dynamics: Dynamics,
        states: Array,
        dtype: Any,
    ) -> None:
        asked, batch = _asked_for(observe), states.shape[:-1]
        rows = jax.ShapeDtypeStruct((math.prod(batch), states.shape[-1]), states.dtype)
        self.sees_memory, memory, cue_axes = "memory" in asked, None, CueAxes(())
        if self.sees_memory:
            memory = jax.eval_shape(lambda rows: first_carry(dynamics, network, rows), rows).cache
            cue_axes = CueAxes.find(dynamics, network, rows, memory)

        fast = fast_stepper(network, dynamics)
        knows_energies = fast is not None and fast.is_scalar and has_raw_energy(network)

        def function(rows: Array, energies: Array, step: Array, memory: Any) -> Any:
            offered = {"step": step, "memory": cue_axes.batched(memory, batch)}
            seen = network.shaped(rows.reshape(states.shape).astype(dtype))
            known = energies_known(network, seen, energies.reshape(batch))
            with known if knows_energies else nullcontext():
                return observe(seen, **{name: offered[name] for name in asked})

        examples = jax.tree.map(lambda a: np.zeros(a.shape, a.dtype), (rows, memory))
        self.function = Closure(
            function, examples[0], np.zeros(rows.shape[0]), np.int32(0), examples[1]
        )
        self.sees_states, self.rows = self.function.needs(0), rows
        self.has_energy = jnp.asarray(network.has_energy()) if self.function.needs(1) else None
        counts: Any = np.array([timing.burn_in, timing.every, timing.n_records], np.int32)
        self.burn_in, self.every, self.n_records = counts
        self.trace_length = None if timing.average else timing.n_records
        self.is_every_step = timing.is_every_step
        require_memory(
            (self.trace_length or 1) * count_bytes(self.function.outputs),
            f"A trace of {timing.n_records:,} steps",
            "Observe something smaller, such as the overlaps, or pass every= or average=True.",
        )

    def blank(self) -> Records:
        """The records before the first step."""
        kinds = self.function.outputs
        if self.trace_length is not None:
            return jax.tree.map(lambda k: jnp.zeros((self.trace_length, *k.shape), k.dtype), kinds)
        zeros = jax.tree.map(lambda kind: jnp.zeros(kind.shape, _summed_as(kind)), kinds)
        return _Sums(zeros, zeros)

    def sight(self, carry: Carry, energies: Callable[[], Array]) -> Sight:
        """Those parts of the cues that it needs."""
        return Sight(
            carry.states if self.sees_states else None,
            None if self.has_energy is None else jnp.where(self.has_energy, energies(), jnp.nan),
            carry.cache if self.sees_memory else None,
        )

    def taken_at(self, record: Any) -> Any:
        """The number of steps at an observation, counted from 0."""
        return self.burn_in + self.every * (record + 1)

    def record(
        self,
        records: Records,
        look: Callable[[], Sight],
        step: Int[Array, ""],
        taken: Int[Array, ""],
    ) -> Records:
        """After step number `step`, which makes `taken` in this call."""

        def observe() -> Any:
            states, energies, memory = look()
            states = jnp.zeros(self.rows.shape, self.rows.dtype) if states is None else states
            energies = jnp.zeros(len(states)) if energies is None else energies
            return varying(self.function(states, energies, step, memory))

        if self.trace_length is None:
            return self._if_due(taken, lambda: _added(records, observe()), lambda: records)
        return self.write(records, observe, taken) if self.trace_length else records

    def write(self, trace: Any, observe: Callable[[], Any], taken: Int[Array, ""]) -> Any:
        """Put `observe()` in its row of a trace, if that is due. A full trace starts again."""
        record = jnp.maximum((taken - self.burn_in) // self.every - 1, 0)

        def row_of(array: Array) -> Array:
            return record % len(array)

        # A branch would copy the whole trace. So between observations a row is written back.
        values = self._if_due(
            taken, observe, lambda: jax.tree.map(lambda a: get(a, row_of(a)), trace)
        )
        return jax.tree.map(lambda array, value: put(array, row_of(array), value), trace, values)

    def _if_due(self, taken: Array, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        if self.is_every_step:
            return then()
        since = taken - self.burn_in
        return lax.cond((since > 0) & (since % self.every == 0), then, otherwise)

    def trace(self, records: Records) -> Any:
        """What `Result.trace` holds."""
        if self.trace_length is not None:
            return records
        return jax.tree.map(
            lambda total: total / self.n_records.astype(total.dtype), records.totals
        )


def _asked_for(observe: Callable[..., Any]) -> list[str]:
    """Its required parameters after the states that are named `step` or `memory`."""
    if not callable(observe):
        raise TypeError("observe must be a function of the states, such as lambda states: states.")
    try:
        _, *others = inspect.signature(observe).parameters.values()
    except ValueError:  # it has no signature, or no parameter
        return []
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    required = [one.name for one in others if one.default is one.empty and one.kind in kinds]
    if unknown := set(required) - {"step", "memory"}:
        raise TypeError(
            f"observe asks for {', '.join(sorted(unknown))}. After the states it may take "
            "parameters named step and memory."
        )
    return required


def _summed_as(kind: Any) -> Any:
    return float if is_integer(kind) or kind.dtype.itemsize < 4 else kind.dtype


def _added(sums: _Sums, values: Any) -> _Sums:
    terms = jax.tree.map(
        lambda value, error: value.astype(error.dtype) - error, values, sums.errors
    )
    totals = jax.tree.map(jnp.add, sums.totals, terms)

    def error(before: Array, after: Array, term: Array) -> Array:
        return jnp.where(jnp.isfinite(after), (after - before) - term, 0)

    return _Sums(totals, jax.tree.map(error, sums.totals, totals, terms))
