"""Learning by contrast: make the data's correlations more probable, and the machine's own less."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.classic.boltzmann.judging import Training
from hopjax.classic.boltzmann.machines import (
    AnyMachine,
    Machine,
    RestrictedMachine,
    as_visible,
    require_machine,
    sample,
)
from hopjax.core.backend.arithmetic import matmul, without_diagonal
from hopjax.core.backend.closures import Closure
from hopjax.core.backend.keys import random_halves
from hopjax.core.backend.orders import shuffle
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.backend.sharding import varying
from hopjax.core.driver import run
from hopjax.core.inputs.checks import as_choice, as_count, as_one_key
from hopjax.core.inputs.spins import are_spins, as_patterns, require_units, widened
from hopjax.patterns import random

# The fractions of chains that start again in a step: at the data, and at random.
_RESTARTS = {"mixed": (0.3, 0.02), "data": (1.0, 0.0), "persistent": (0.0, 0.0)}
_WATCHED = 100  # rows of data, for the default history

Rows = Num[Array, "rows units"]
Gradient = tuple[Float[Array, "left right"], Float[Array, "units"]]


def contrast(machine: AnyMachine, data: ArrayLike, fantasies: ArrayLike) -> Gradient:
    """The gradient of −ln P(data) by weights and bias, if `fantasies` are the machine's own.

    For a restricted machine both hold visible units, and the hidden ones are averaged exactly.
    For a `Machine` both are whole states, the data's hidden units sampled with the rest clamped.
    """
    require_machine(machine)
    data, fantasies = as_patterns(data), as_patterns(fantasies)
    width = machine.n_units if isinstance(machine, Machine) else machine.n_visible
    require_units("data", data.shape, width)
    require_units("fantasies", fantasies.shape, width)
    both = jnp.concatenate([data, fantasies]).astype(float)
    shares = jnp.concatenate(
        [jnp.full(len(data), -1 / len(data)), jnp.full(len(fantasies), 1 / len(fantasies))]
    )
    if isinstance(machine, Machine):
        moments = matmul(both.T, shares[:, None] * both)
        return without_diagonal(moments + moments.T) / 4, matmul(shares, both)
    return _layered_contrast(both, jnp.tanh(machine.hidden_fields(both)), shares)


def _layered_contrast(visible: Rows, hidden: Rows, shares: Float[Array, "rows"]) -> Gradient:
    bias = jnp.concatenate([matmul(shares, visible), matmul(shares, hidden)])
    return matmul(visible.T, shares[:, None] * hidden), bias


def train(
    machine: AnyMachine,
    data: ArrayLike,
    *,
    key: Array,
    epochs: int = 50,
    batch_size: int = 32,
    chains: str = "mixed",
    sweeps: int = 1,
    optimiser: Any = None,
    observe: Callable[[Any], Any] | None = None,
) -> Training:
    """Fit a machine to rows of visible units by contrastive divergence. It works under `vmap`.

    A restricted machine takes its steps with the visible units measured from the data's mean.

    Args:
        data: rows of visible units, as ±1 or 0/1.
        epochs: passes over the data, each in a new order. Rows past the last whole batch wait.
        batch_size: rows in each step.
        chains: "data" starts them again at the data in each step, which is plain contrastive
            divergence and leaves spurious modes. "persistent" lets them go on, which can lose
            true ones. "mixed" lets most go on, and starts 30% at the data and 2% at random.
        sweeps: of Gibbs sampling in each step. A `Machine` with hidden units takes as many more,
            and at least five, with the data clamped.
        optimiser: from optax. By default plain descent, at a rate that falls to zero from 0.05; for
            a `Machine` of over 50 units, from 2.5 / units.
        observe: a function of the machine, for `.history`. For a restricted machine it is by
            default the fraction of visible units that one sweep changes, in up to 100 rows of the
            data.
    """
    rows = as_visible(machine, as_patterns(data), "data")
    settings = _Settings(
        as_count("epochs", epochs, minimum=1),
        min(as_count("batch_size", batch_size, minimum=1), len(rows)),
        _RESTARTS[as_choice("chains", chains, _RESTARTS)],
        as_count("sweeps", sweeps, minimum=1),
    )
    rate = min(0.05, 2.5 / machine.n_units) if isinstance(machine, Machine) else 0.05
    parameters = machine.weights, machine.bias
    if optimiser is None:
        optimiser = _descent(rate, settings.epochs * (len(rows) // settings.batch_size))
    else:
        with jax.numpy_dtype_promotion("standard"):  # as optax needs
            init = Closure(optimiser.init, parameters)
            optimiser = _Optimiser(
                init, Closure(optimiser.update, parameters, init.outputs, parameters)
            )
    watch = None if observe is None else Closure(observe, machine)
    return _train(machine, rows, as_one_key(key), settings, optimiser, watch)


class _Optimiser(NamedTuple):
    """`jit` would know optax's functions by identity, and compile each `optax.adam()` anew."""

    init: Closure
    update: Closure


class _Settings(NamedTuple):
    epochs: int
    batch_size: int
    restarts: tuple[float, float]
    sweeps: int


@cache  # a new optimiser would be compiled anew
def _descent(rate: float, steps: int) -> Any:
    import optax  # slow to import, and only needed here

    return optax.sgd(optax.linear_schedule(rate, 0, steps))


@filter_jit
def _train(
    machine: AnyMachine, data: Rows, key: Array, settings: _Settings, optimiser: Any, observe: Any
) -> Training:
    size, is_restricted = settings.batch_size, isinstance(machine, RestrictedMachine)
    centre = data.astype(float).mean(0)
    estimate: Any = partial(_restricted_gradient, centre) if is_restricted else _general_gradient

    # Hidden units learn from the data less its mean. Otherwise most of them end up constant, and
    # only stand in for the visible bias.
    def shift(weights: Array) -> Any:
        return jnp.pad(matmul(centre, weights), (len(centre), 0)) if is_restricted else 0

    def step(fresh: Rows, loop: Any, inputs: tuple[Array, Array]) -> tuple[Any, None]:
        (parameters, state, chains), (rows, key) = loop, inputs
        current = with_fields(machine, weights=parameters[0], bias=parameters[1])
        gradient, chains = estimate(current, data[rows], chains, fresh, key, settings)
        with jax.numpy_dtype_promotion("standard"):  # as optax needs
            updates, state = optimiser.update(gradient, state, parameters)
        return (jax.tree.map(jnp.add, parameters, updates), state, chains), None

    def learned(weights: Array, bias: Array) -> Any:
        return with_fields(machine, weights=weights, bias=bias - shift(weights))

    def record(now: Any) -> Any:
        if observe is not None:
            return observe(now)
        return (
            _reconstruction_error(now, data[:: -(-len(data) // _WATCHED)])
            if is_restricted
            else None
        )

    def epoch(loop: Any, key: Array) -> tuple[Any, Any]:
        order_key, fresh_key, key = jax.random.split(key, 3)
        # Random starts are drawn once an epoch. A restricted machine keeps their hidden means.
        fresh = random(fresh_key, size, machine.n_visible if is_restricted else machine.n_units)
        if is_restricted:
            weights, bias = loop[0]
            fields = matmul(fresh.astype(float) - centre[None], weights) + bias[None, len(centre) :]
            fresh = jnp.tanh(fields)
        batches = shuffle(order_key, len(data))[: len(data) // size * size].reshape(-1, size)
        keys = jax.random.split(key, len(batches))
        loop, _ = lax.scan(partial(step, fresh), loop, (batches, keys))
        return loop, record(learned(*loop[0]))

    start_key, judging_key, key = jax.random.split(key, 3)
    n_kept = machine.n_units - machine.n_visible * is_restricted
    chains = random(start_key, size, n_kept).astype(float if is_restricted else jnp.int32)
    parameters = machine.weights, machine.bias + shift(machine.weights)
    start = varying((parameters, optimiser.init(parameters), chains))
    (parameters, _, _), history = lax.scan(epoch, start, jax.random.split(key, settings.epochs))
    end = learned(*parameters)
    sound = are_spins(data).all() & jnp.isfinite(end.weights).all() & jnp.isfinite(end.bias).all()
    scale = jnp.where(sound, machine.scale, jnp.nan)
    return Training(with_fields(end, scale=scale), widened(data), judging_key, history)


def _reconstruction_error(machine: RestrictedMachine, data: Rows) -> Float[Array, ""]:
    """Through the means of the hidden units."""
    rows = data.astype(float)
    means = jnp.tanh(machine.visible_fields(jnp.tanh(machine.hidden_fields(rows))))
    return (1 - rows * means).mean() / 2


def _restarted(chains: Rows, data: Rows, noise: Rows, lots: Array, settings: _Settings) -> Rows:
    """`lots` holds a number from −1 to 1 for each chain."""
    (at_data, at_random), shares = settings.restarts, (lots[:, None] + 1) / 2
    return jnp.where(shares < at_data, data, jnp.where(shares > 1 - at_random, noise, chains))


def _restricted_gradient(
    centre: Array,
    machine: RestrictedMachine,
    data: Rows,
    means: Rows,
    random_means: Rows,
    key: Array,
    settings: _Settings,
) -> tuple[Gradient, Rows]:
    """A chain is kept as its hidden means, which the gradient needs anyway. So a step takes five
    products, where sampling through the driver would take six."""
    visible, size = data.astype(float) - centre[None], len(data)
    data_means = jnp.tanh(machine.hidden_fields(visible))
    lots = random_halves(key, 0, (size, machine.n_units + 1))  # one draw serves a single sweep too

    def sweep(number: Array, chain: tuple[Rows, Rows]) -> tuple[Rows, Rows]:
        draws = lots if settings.sweeps == 1 else random_halves(key, number + 1, lots.shape)
        noise = machine.split(draws[:, :-1])
        hidden = jnp.where(chain[1] > noise[1], 1.0, -1.0)
        fantasies = jnp.where(
            jnp.tanh(machine.visible_fields(hidden)) > noise[0], 1.0, -1.0
        ).astype(float)
        fantasies -= centre[None]
        return fantasies, jnp.tanh(machine.hidden_fields(fantasies))

    start = visible, _restarted(means, data_means, random_means, lots[:, -1], settings)
    fantasies, means = lax.fori_loop(0, settings.sweeps, sweep, start, unroll=settings.sweeps == 1)
    both = jnp.concatenate([visible, fantasies]), jnp.concatenate([data_means, means])
    return _layered_contrast(*both, jnp.repeat(jnp.array([-1.0, 1.0]) / size, size)), means


def _general_gradient(
    machine: Machine, data: Rows, chains: Rows, fresh: Rows, key: Array, settings: _Settings
) -> tuple[Gradient, Rows]:
    clamp_key, start_key, free_key = jax.random.split(key, 3)
    data = widened(data)
    if machine.n_hidden:
        data = sample(machine, len(data), key=clamp_key, steps=max(5, settings.sweeps), given=data)
    chains = _restarted(chains, data, fresh, random_halves(start_key, 0, (len(data),)), settings)
    chains = run(machine, chains, steps=settings.sweeps, key=free_key).state
    return contrast(machine, data, chains), chains
