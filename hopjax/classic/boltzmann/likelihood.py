"""How probable a machine finds its data, by exact sums."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.classic.boltzmann.machines import (
    AnyMachine,
    RestrictedMachine,
    as_visible,
    require_machine,
)
from hopjax.core.backend.accelerators import map_in_tiles
from hopjax.core.backend.arithmetic import dots, matmul
from hopjax.core.inputs.checks import require
from hopjax.core.inputs.spins import are_spins, spins_from

MOST_ENUMERATED = 24
_BITS_AT_ONCE = 12


def _log_sum(log_term: Callable[[Array], Array], n_units: int, what: str) -> Array:
    """ln Σ exp log_term(s) over all states. It maps states (states, units) to (..., states)."""
    require(
        n_units <= MOST_ENUMERATED,
        f"{what} needs a sum over all 2**{n_units} states, and stops at {MOST_ENUMERATED} units. "
        "For ln Z, use estimate_log_partition, and give its value to log_likelihood.",
    )
    low = min(n_units, _BITS_AT_ONCE)

    @jax.checkpoint
    def part(high: Array) -> Array:
        numbers = (high << low) + jnp.arange(2**low, dtype=jnp.int32)
        bits = numbers[:, None] >> jnp.arange(n_units, dtype=jnp.int32)[None] & 1
        return jax.nn.logsumexp(log_term(spins_from(bits == 1).astype(float)), axis=-1)

    return jax.nn.logsumexp(
        lax.map(part, jnp.arange(2 ** (n_units - low), dtype=jnp.int32)), axis=0
    )


def _log_two_cosh(fields: Array) -> Array:
    return jnp.logaddexp(fields, -fields).sum(-1)


def _harmony(weights: Array, bias: Array, states: Array) -> Array:
    """Minus the energy. It is a function of the symmetric weights off the diagonal alone."""
    own = weights.trace()
    return (dots(matmul(states, weights), states) - own) / 2 + matmul(states, bias)


@eqx.filter_jit
def _free_energy(machine: AnyMachine, visible: Num[Array, "*batch visible"]) -> Array:
    n_visible, v = machine.n_visible, visible.astype(machine.weights.dtype)
    weights, bias = machine.weights, machine.bias
    if isinstance(machine, RestrictedMachine):
        return -matmul(v, bias[:n_visible]) - _log_two_cosh(machine.hidden_fields(v))
    seen, hidden = slice(n_visible), slice(n_visible, None)
    across = (weights[seen, hidden] + weights[hidden, seen].T) / 2

    def with_hidden(row: Array) -> Array:
        drive = matmul(row, across) + bias[hidden]
        return _log_sum(
            lambda h: _harmony(weights[hidden, hidden], drive, h),
            machine.n_hidden,
            "The free energy",
        )

    sums = lax.map(with_hidden, v.reshape(-1, n_visible), batch_size=256).reshape(v.shape[:-1])
    return -_harmony(weights[seen, seen], bias[seen], v) - sums


def free_energy(machine: AnyMachine, visible: ArrayLike) -> Float[Array, "*batch"]:
    """−ln Σ exp(−E) over the hidden units. A `Machine` may have up to 24 of them."""
    spins = as_visible(machine, visible, "visible")
    return jnp.where(are_spins(spins) & (machine.scale > 0), _free_energy(machine, spins), jnp.nan)


def log_partition(machine: AnyMachine) -> Float[Array, ""]:
    """ln Z exactly, for up to 24 units, or a restricted machine whose smaller layer has no more."""
    require_machine(machine)
    return _log_partition(machine)


@eqx.filter_jit
def _log_partition(machine: AnyMachine) -> Float[Array, ""]:
    if not isinstance(machine, RestrictedMachine):
        return _log_sum(
            lambda s: _harmony(machine.weights, machine.bias, s), machine.n_units, "ln Z"
        )
    n_visible, n_hidden = machine.weights.shape
    if n_visible <= n_hidden:
        return _log_sum(lambda v: -_free_energy(machine, v), n_visible, "ln Z")

    def without_visible(hidden: Array) -> Array:
        return matmul(hidden, machine.bias[n_visible:]) + _log_two_cosh(
            machine.visible_fields(hidden)
        )

    return _log_sum(without_visible, n_hidden, "ln Z")


def log_likelihood(
    machine: AnyMachine, visible: ArrayLike, log_z: ArrayLike | None = None
) -> Float[Array, "*batch"]:
    """ln P(visible) for each state, with the exact ln Z unless one is given.

    It is −F(visible) − ln Z, where F is the `free_energy`.

    Args:
        log_z: ln Z, such as the `.value` of `estimate_log_partition`.
    """
    return -free_energy(machine, visible) - (log_partition(machine) if log_z is None else log_z)


def pseudo_log_likelihood(machine: AnyMachine, visible: ArrayLike) -> Float[Array, "*batch"]:
    """Σ_i ln P(v_i | the other visible units) for each state. It needs no ln Z."""
    spins = as_visible(machine, visible, "visible")
    return jnp.where(are_spins(spins), _pseudo_log_likelihood(machine, spins), jnp.nan)


@eqx.filter_jit
def _pseudo_log_likelihood(machine: AnyMachine, visible: Array) -> Array:
    flips = spins_from(~jnp.eye(machine.n_visible, dtype=bool))

    def one(state: Array) -> Array:
        if isinstance(machine, RestrictedMachine):  # a flip moves each hidden field by one weight
            v, fields = state.astype(float), machine.hidden_fields(state)
            after = _log_two_cosh(fields[None] - 2 * v[:, None] * machine.weights)
            rises = 2 * v * machine.bias[: len(v)] + _log_two_cosh(fields) - after
        else:
            rises = _free_energy(machine, flips * state[None]) - _free_energy(machine, state)
        return jax.nn.log_sigmoid(rises).sum()

    # A row holds a number for each weight, and a batch should stay in a cache.
    rows = visible.reshape(-1, machine.n_visible)
    if not isinstance(machine, RestrictedMachine):
        return lax.map(one, rows).reshape(visible.shape[:-1])
    each = machine.weights.size
    return map_in_tiles(one, rows, 2**17 // each, each).reshape(visible.shape[:-1])
