"""The resting state of a continuous network, with derivatives that keep no path."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.sparse.linalg import gmres
from jaxtyping import Array, ArrayLike, Bool, Float

from hopjax.continuous.descent import Descent
from hopjax.continuous.energies import EnergyNetwork, Rows
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.clamping import Clamps
from hopjax.core.driven import plus_input, split_input
from hopjax.core.driver import recall
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_positive, is_concrete, require
from hopjax.core.network import Network, energy, require_network
from hopjax.core.running.call import default_dynamics

_KRYLOV_VECTORS, _MOST_RESTARTS = 40, 100
_LEAST_NUDGE = 300  # in speeds that count as rest


def steady_state(
    network: Network, states: Any, dynamics: Dynamics | None = None, *, max_steps: int = 1000
) -> Any:
    """Where `recall` comes to rest, or NaN where it does not.

    The derivative is that of the rest itself, by the implicit function theorem. It keeps no path,
    holds even for a start at rest, and reaches the starts of clamped units. Its linear system is
    solved by GMRES, with no units × units matrix; where that is singular, the derivative is NaN.

    At a rest f(x, θ) = 0, so dx/dθ = −(∂f/∂x)⁻¹ ∂f/∂θ.

    Args:
        states: where to start.
        dynamics, max_steps: as in `hj.recall`.
    """
    require_network(network)
    undriven, _ = split_input(network)
    if network.has_spins:
        raise TypeError(
            f"steady_state is for real-valued units, and {type(undriven).__name__} has spins. Use "
            "hj.recall."
        )
    require(
        getattr(dynamics, "gain", None) is None,
        "A steady state needs a fixed gain. Give it to the network, and no schedule to the "
        "dynamics.",
    )
    starts = undriven.as_states(states)
    rests = _rests(network, starts, dynamics, max_steps)
    clamps = getattr(dynamics, "clamped", None)
    roots = _as_roots(network, rests, starts, clamps)
    return undriven.shaped(jnp.where(jnp.isnan(rests), jnp.nan, roots))


def _rests(network: Network, starts: Rows, dynamics: Dynamics | None, max_steps: int) -> Rows:
    """With no derivative."""
    network, starts, dynamics = _fixed((network, starts, dynamics))
    undriven, _ = split_input(network)
    result = recall(network, undriven.shaped(starts), dynamics, max_steps=max_steps)
    ends = jax.tree.leaves(result.state)
    rows = jnp.concatenate([part.reshape(*result.status.shape, -1) for part in ends], axis=-1)
    return jnp.where(result.converged[..., None], rows, jnp.nan)


def _fixed[Tree](tree: Tree) -> Tree:
    arrays, rest = eqx.partition(tree, eqx.is_inexact_array)
    return eqx.combine(arrays if is_concrete(arrays) else lax.stop_gradient(arrays), rest)


def _held(clamps: Clamps | None, network: Network, states: Rows) -> Bool[Array, "*batch units"]:
    if clamps is None:
        return jnp.zeros(states.shape, bool)
    rows = states.reshape(-1, network.n_units)
    return clamps.for_call(states.shape).rows(network, rows).reshape(states.shape)


@filter_jit
def _as_roots(network: Network, rests: Rows, starts: Rows, clamps: Clamps | None) -> Rows:
    undriven, external = split_input(network)
    # A cue that did not come to rest is held at its start, so that it spoils no other's derivative.
    held = _held(clamps, undriven, rests) | jnp.isnan(rests)
    rests = jnp.where(
        jnp.isnan(rests), lax.stop_gradient(jnp.broadcast_to(starts, rests.shape)), rests
    )

    def residual(states: Rows) -> Rows:
        if hasattr(undriven, "velocity"):
            velocity = undriven.velocity(states)
        else:
            velocity = undriven.fields(states) - states
        return jnp.where(
            held, jnp.broadcast_to(starts, states.shape) - states, plus_input(velocity, external)
        )

    def solve(linear: Callable[[Rows], Rows], target: Rows) -> Rows:
        return lax.custom_linear_solve(linear, target, _solve_by_gmres, _solve_by_gmres)

    return lax.custom_root(residual, rests, lambda _, found: found, solve)


def _solve_by_gmres(linear: Callable[[Rows], Rows], target: Rows) -> Rows:
    """All states make one system. Each is scaled to length one, so that all are solved as well."""
    sizes = jnp.abs(target).max(-1, keepdims=True)
    scaled = target / jnp.where(sizes > 0, sizes, 1)
    epsilon = float(jnp.finfo(target.dtype).eps)
    settings: Any = {
        "restart": _KRYLOV_VECTORS,
        "maxiter": _MOST_RESTARTS,
        "solve_method": "incremental",
    }
    found, _ = gmres(linear, scaled, tol=epsilon**0.75, **settings)
    misses = jnp.abs(linear(found) - scaled).max(-1, keepdims=True)
    return jnp.where(misses < epsilon ** (1 / 3), sizes * found, jnp.nan)


def equilibrium_propagation(
    network: Network,
    states: Any,
    cost: Callable[[Any], Float[Array, "*batch"]],
    dynamics: Dynamics | None = None,
    *,
    beta: ArrayLike = 0.1,
    symmetric: bool = True,
    max_steps: int = 1000,
) -> Float[Array, ""]:
    """The total cost at rest. Under `jax.grad` it has the gradient of equilibrium propagation.

    That is (∂E/∂θ at the rest of E + βC, less ∂E/∂θ at the rest of E) / β (Scellier and Bengio
    2017), with an error of order β. If `symmetric`, nudges of both signs make it of order β².

    Args:
        network, states, max_steps: as in `steady_state`.
        cost: C, a function of the whole batch of states. What it gives is summed.
        dynamics: a `Descent`, by default the network's own. It also finds the nudged rests.
        beta: β, the strength of the nudge. For a cost as weak as a mean over a large batch it is
            raised, so that the nudge is not lost in the tolerance of rest.
    """
    require_network(network)
    dynamics = default_dynamics(network) if dynamics is None else dynamics
    if not isinstance(dynamics, Descent):
        raise TypeError("Equilibrium propagation follows an energy. Pass hj.continuous.Descent(…).")
    starts, beta = network.as_states(states), as_positive("beta", beta)
    free = _rests(network, starts, dynamics, max_steps)
    held = _held(dynamics.clamped, network, free)

    def totals(rows: Rows) -> tuple[Array, Array]:
        shaped = network.shaped(jnp.where(held, starts, rows))
        return energy(network, shaped).sum(), jnp.sum(cost(shaped))

    beta = _felt(beta, lambda rows: totals(rows)[1], jnp.nan_to_num(free), dynamics)

    def free_energy(nudge: Array) -> Array:
        """E + βC at its rest. The whole batch counts as one state."""

        def nudged(rows: Rows) -> Array:
            own, added = totals(rows)
            return own + nudge * added

        unclamped = with_fields(dynamics, clamped=None)
        start = jnp.nan_to_num(free).ravel()
        whole = EnergyNetwork(lambda row: nudged(row.reshape(free.shape)), start)
        return _at(nudged, _rests(whole, start, unclamped, max_steps).reshape(free.shape))

    below = free_energy(-beta) if symmetric else _at(lambda rows: totals(rows)[0], free)
    slope = (free_energy(beta) - below) / (beta * (1 + symmetric))
    value = lax.stop_gradient(_at(lambda rows: totals(rows)[1], free))
    return value + (slope - lax.stop_gradient(slope))


def _felt(beta: Array, cost: Callable[[Rows], Array], rests: Rows, dynamics: Descent) -> Array:
    """A mean over a large batch pulls so weakly that a nudged state would seem to be at rest. So β
    is raised, but no further than a cost of curvature one would take it."""
    pull = jax.grad(cost)(rests)
    size = jnp.abs(pull).max()
    direction = pull / jnp.where(size > 0, size, 1)
    curvature = jnp.abs(jax.jvp(jax.grad(cost), (rests,), (direction,))[1]).max()
    resolution = jnp.maximum(dynamics.tolerance, jnp.finfo(rests.dtype).eps / dynamics.step_size)
    wanted = jnp.minimum(_LEAST_NUDGE * resolution / size, beta / curvature).astype(beta.dtype)
    return lax.stop_gradient(jnp.where(size > 0, jnp.maximum(beta, wanted), beta))


def _at(function: Callable[[Rows], Array], rests: Rows) -> Array:
    """NaN, in its derivative too, if some state did not come to rest."""
    return function(jnp.nan_to_num(rests)) * jnp.where(jnp.isnan(rests).any(), jnp.nan, 1)
