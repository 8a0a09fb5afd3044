"""ln Z of a large machine, by annealed importance sampling (Neal 2001).

Chains pass through p_β(s) ∝ exp(−β E(s) + (1 − β) a·s) as β rises from 0 to 1. The first of these
has independent units: visible ones with the machine's own means, tanh a, and fair hidden ones
(Salakhutdinov and Murray 2008). The mean over chains of Π p_β′(s) / p_β(s), with β′ the next β, is
Z over that start's known Z.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from hopjax.classic.boltzmann.machines import AnyMachine, RestrictedMachine, require_machine, sample
from hopjax.core.backend.arithmetic import dots, matmul
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.driver import run
from hopjax.core.inputs.checks import as_count, as_one_key, is_concrete
from hopjax.core.inputs.spins import spins_from

_FEWEST_EFFECTIVE = 10  # with fewer, the estimate and its error both come out too low
_PILOT_CHAINS, _PILOT_SWEEPS = 100, 300


class LogPartition(NamedTuple):
    """An estimate of ln Z, and the number of equally weighted chains that it is worth."""

    value: Float[Array, ""]
    standard_error: Float[Array, ""]
    effective_chains: Float[Array, ""]


def estimate_log_partition(
    machine: AnyMachine, *, key: Array, chains: int = 100, steps: int = 10_000
) -> LogPartition:
    """ln Z by annealed importance sampling, from independent units with the machine's own means.

    It raises if the chains are worth fewer than 10, or half their number if that is less. Inside
    compiled code the value is then NaN.

    The method is Neal's (2001).

    Args:
        chains: independent annealing runs.
        steps: the temperatures in each, with one sweep at each.
    """
    require_machine(machine)
    chains, steps = as_count("chains", chains, minimum=2), as_count("steps", steps, minimum=2)
    logs = _log_weights(machine, as_one_key(key), chains, steps)
    weights = jax.nn.softmax(logs)
    effective = 1 / dots(weights, weights)
    is_enough = effective >= min(_FEWEST_EFFECTIVE, chains / 2)
    if is_concrete(is_enough) and not is_enough:
        raise ValueError(
            f"The {chains} chains are worth only {effective:.1f}, so ln Z would come out too low. "
            f"Anneal more slowly, as with steps={10 * steps:_}."
        )
    value = jax.nn.logsumexp(logs) - jnp.log(float(chains))
    error = jnp.sqrt(jnp.maximum(chains / effective - 1, 0) / (chains - 1))
    return LogPartition(jnp.where(is_enough, value, jnp.nan), error, effective)


@partial(jax.jit, static_argnums=(2, 3))
def _log_weights(
    machine: AnyMachine, key: Array, chains: int, steps: int
) -> Float[Array, "chains"]:
    pilot_key, start_key, key = jax.random.split(key, 3)
    start_bias = _bias_of_marginals(machine, pilot_key)

    def between(step: Int[Array, ""]) -> AnyMachine:
        beta = step.astype(float) / steps
        bias = beta * machine.bias + (1 - beta) * start_bias
        return with_fields(machine, weights=beta * machine.weights, bias=bias)

    def anneal(loop: tuple[Array, Array], step: Int[Array, ""]) -> tuple[tuple[Array, Array], None]:
        states, gains = loop
        gains += _gain(machine, start_bias, states, step, steps)
        moved = run(between(step + 1), states, steps=1, key=jax.random.fold_in(key, step)).state
        return (moved, gains), None

    draws = jax.random.logistic(start_key, (chains, machine.n_units), float)
    start = spins_from(2 * start_bias[None] > draws), jnp.zeros_like(draws[:, 0])
    (_, gains), _ = lax.scan(anneal, start, jnp.arange(steps, dtype=jnp.int32))
    return jnp.logaddexp(start_bias, -start_bias).sum() + gains


def _gain(
    machine: AnyMachine, start_bias: Array, states: Array, step: Array, steps: int
) -> Float[Array, "chains"]:
    """ln p_β′ − ln p_β. Summing out a restricted machine's hidden units lowers its variance."""
    if not isinstance(machine, RestrictedMachine):
        return (-machine.energy(states) - matmul(states, start_bias)) / steps
    visible, _ = machine.split(states)
    fields = machine.hidden_fields(visible)
    before, after = (fields * (turn.astype(float) / steps) for turn in (step, step + 1))
    hidden_gain = (jnp.logaddexp(after, -after) - jnp.logaddexp(before, -before)).sum(1)
    return matmul(visible, machine.split(machine.bias - start_bias)[0]) / steps + hidden_gain


def _bias_of_marginals(machine: AnyMachine, key: Array) -> Float[Array, "units"]:
    """Any start gives an unbiased Z. One near the machine gives it with fewer steps.

    These chains are not annealed, which would lead them all into the same mode.
    """
    samples = sample(machine, _PILOT_CHAINS, key=key, steps=_PILOT_SWEEPS)
    bias = jnp.arctanh(samples.astype(float).sum(0) / (_PILOT_CHAINS + 2))
    return bias.at[machine.n_visible :].set(0)
