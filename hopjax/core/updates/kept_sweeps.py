"""The two fast paths of asynchronous updates: cached fields, and replicas in the SIMD lanes."""

from functools import partial
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int8

from hopjax.core.backend.accelerators import cond_on_cpu
from hopjax.core.backend.arithmetic import is_integer, signed_sums
from hopjax.core.backend.cpu import get
from hopjax.core.backend.orders import shuffle
from hopjax.core.dynamics import Carry, Flags
from hopjax.core.engine import lanes
from hopjax.core.engine.choice import may_use
from hopjax.core.engine.couplings import Caches, Couplings, couplings_of
from hopjax.core.engine.lanes import Lanes, Rows
from hopjax.core.engine.raw_fields import has_raw_energy
from hopjax.core.engine.stepper import Batch, Step, Stepped, Stepper
from hopjax.core.engine.sweep import Sweep
from hopjax.core.inputs.spins import are_spins
from hopjax.core.network import Network
from hopjax.core.updates.spins import KeptTies

_RENEW_EVERY = 32  # sweeps between recomputing float caches, whose rounding errors add up
_NOISE_VECTOR = 16  # lanes
_FEWEST_REPLICAS = 8  # on a worker, that repay filling a vector


class KeptCaches(KeptTies):
    """Keeps the couplings and each cue's cache from sweep to sweep, and skips settled cues."""

    is_scalar: ClassVar[bool] = True

    couplings: Couplings

    @classmethod
    def for_call(cls, network: Network, dynamics: Any, batch: Batch) -> Stepper:
        ties, couplings = dynamics._ties(network), couplings_of(network, batch.n_cues)
        if not _suits_lanes(network, dynamics, batch):
            return cls(ties, couplings)
        return _InLanes(ties, couplings, Rows(network, dynamics.permutation), batch.n_shares)

    def workspace(self, network: Network, dynamics: Any, carry: Carry) -> Caches:
        return self.couplings.caches(network, carry.states.astype(jnp.int8))

    def advance(self, step: Step, carry: Carry, workspace: Caches, running: Flags) -> Stepped:
        stepped = self._sweep(step, carry, workspace, running)
        if not step.dynamics.with_replacement:
            return stepped
        # Units may have been passed over, so a cue that did not move need not be at rest.
        unsettled = ~self.at_rest(step, carry, workspace) if step.settles else running
        return stepped._replace(moved=unsettled)

    def energies(self, network: Any, carry: Carry, workspace: Any) -> Float[Array, "cues"]:
        if not has_raw_energy(network):
            return super().energies(network, carry, workspace)
        energies = network.raw_energy(*self._sums(network, carry, workspace))
        return jnp.where(network.accepts(carry.states), energies, jnp.nan)

    def _sweep(self, step: Step, carry: Carry, workspace: Caches, running: Flags) -> Stepped:
        states, caches = carry.states.astype(jnp.int8), workspace
        if self.couplings.accumulates and not all(map(is_integer, jax.tree.leaves(caches))):
            caches = cond_on_cpu(
                step.number % _RENEW_EVERY == _RENEW_EVERY - 1,
                lambda: self.couplings.caches(step.network, states),
                lambda: workspace,
            )
        sweep = step.dynamics._sweep(self.couplings, caches, self._conditions(step))
        swept = sweep(states, caches, running)
        return Stepped(Carry(swept.states.astype(carry.states.dtype)), swept.caches, swept.moved)

    def _sums(self, network: Any, carry: Carry, workspace: Any) -> tuple[Array, Array]:
        pairs = self.couplings._pair_sums(network, workspace, carry.states)
        return pairs, signed_sums(network.bias.astype(float), carry.states > 0)


def _suits_lanes(network: Network, dynamics: Any, batch: Batch) -> bool:
    """All replicas take every sweep there, while most cues of a `recall` settle early."""
    if not may_use(network, "edges", "couplings", "fields", "raw_fields"):
        return False
    shares_order = not (dynamics.shuffles and batch.has_own_keys)
    fills_lanes = batch.n_cues >= _FEWEST_REPLICAS * batch.n_shares
    return dynamics.classes is not None or (shares_order and fills_lanes and not batch.settles)


class _InLanes(KeptCaches):
    """The workspace holds each share's states as (units, lanes). The carry keeps the first ones."""

    rows: Rows
    n_shares: int = eqx.field(static=True)

    def workspace(self, network: Network, dynamics: Any, carry: Carry) -> Int8[Array, "..."]:
        shares = carry.states.astype(jnp.int8).reshape(self.n_shares, -1, network.n_units)
        return lanes.filled(shares.mT)

    def carry(self, carry: Carry, workspace: Any) -> Carry:
        states = _by_cue(workspace.mT, len(carry.states)).astype(carry.states.dtype)
        return carry._replace(
            states=jnp.where(are_spins(carry.states)[:, None], states, carry.states)
        )

    def _sweep(self, step: Step, carry: Carry, workspace: Any, running: Flags) -> Stepped:
        (spins,), n_cues = workspace, len(running)
        # Thresholds cost more than the sweep, so idle lanes get them only to fill a short vector.
        cues = np.arange(n_cues + -n_cues % _NOISE_VECTOR, dtype=np.int32).clip(max=n_cues - 1)
        before, is_running = spins[:, : len(cues)], running[cues]
        caches = jax.ShapeDtypeStruct(before.shape[::-1], self.rows.weights.dtype)
        sweep = step.dynamics._sweep(self.couplings, caches, self._conditions(step.of_cues(cues)))
        if step.settles or step.external is not None:  # else a cue stops only where it would stay
            sweep = sweep.holding(~is_running, len(spins))

        def on_accelerator() -> Lanes:
            if step.dynamics.classes is not None:
                limits = _thresholds(sweep, before, None)
                return lanes.flip_by_colours(self.rows, step.dynamics.classes, before, limits)
            fields = self.couplings.caches(step.network, before.T)
            return sweep.all_at_once(before.T, fields, is_running).states.T

        after = lax.platform_dependent(
            cpu=partial(self._on_cpu, sweep, spins, before),
            default=lambda: lanes.filled(on_accelerator()),
        )
        return Stepped(carry, after[None], _moved(step, spins, after)[:n_cues])

    def _on_cpu(self, sweep: Sweep, spins: Lanes, before: Lanes) -> Lanes:
        order = sweep.units_in_turn(sweep.key, len(spins), shuffle)
        limits = _thresholds(sweep, before, order)

        def flip(dtype: Any) -> Lanes:
            narrow = lanes.filled(lanes.narrowed(limits, dtype))

            def threshold(turn: Array, unit: Array, own: Array) -> Array:
                if not sweep.with_replacement:
                    return get(narrow, unit)
                return jnp.where(own > 0, get(narrow[0], turn), get(narrow[1], turn))

            return lanes.flip_in_lanes(self.rows, order, spins, threshold, dtype)

        return lanes.in_narrowest(self.rows, flip)

    def _sums(self, network: Any, carry: Carry, workspace: Any) -> tuple[Array, Array]:
        pairs = jnp.stack([lanes.pair_sums(self.rows, spins) for spins in workspace])
        bias = network.bias.astype(float)[None, :, None]
        biases = cond_on_cpu(
            bias.any(),
            lambda: jnp.where(workspace > 0, bias, -bias).sum(1),
            lambda: jnp.zeros_like(pairs),
        )
        return _by_cue(pairs, len(carry.states)), _by_cue(biases, len(carry.states))


def _thresholds(sweep: Sweep, spins: Lanes, order: Any) -> Array:
    rule, clamped = sweep.rule.transposed(), None if sweep.clamped is None else sweep.clamped.T
    if sweep.with_replacement:
        return rule.by_turn(order, clamped, sweep.key, sweep.streams)
    return rule.thresholds(spins, clamped, sweep.key, sweep.streams)


def _moved(step: Step, before: Lanes, after: Lanes) -> Flags:
    """Above zero temperature nothing comes to rest, so there is no need to look."""
    temperature = step.dynamics.temperature
    is_warm = np.False_ if callable(temperature) else jnp.any(temperature > 0)
    return cond_on_cpu(
        jnp.asarray(is_warm),
        lambda: jnp.ones_like(after[0], bool),
        lambda: (after != before).any(0),
    )


def _by_cue(shares: Array, n_cues: int) -> Array:
    """From (shares, lanes, …) to (cues, …), without the idle lanes."""
    return shares[:, : n_cues // len(shares)].reshape(n_cues, *shares.shape[2:])
