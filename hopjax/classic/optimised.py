"""Rules that iterate until the patterns are held: the margin perceptron and probability flow."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hopjax.classic.learned import LearnedNetwork, Patterns, Weights, as_lesson, outer_sum
from hopjax.core.backend.arithmetic import dots, matmul
from hopjax.core.backend.closures import Closure
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.backend.sharding import varying
from hopjax.core.backend.spectrum import spectral_radius
from hopjax.core.inputs.checks import as_count, as_scalar

_MEMORY = 5  # steps that L-BFGS remembers
_BIAS_DECAY = 0.1  # a unit that never changes would otherwise have no finite best bias


def perceptron(
    patterns: ArrayLike, margin: ArrayLike = 0.0, *, max_steps: int = 2000
) -> LearnedNetwork:
    """Symmetric weights under which x_i h_i > ½ and > margin × ‖w_i‖, for every pattern and unit.

    Each step adds a Hebb term for every unit of every pattern whose x_i h_i is under 1 or under
    the margin, in proportion to the shortfall and with momentum. Growing from zero keeps the
    weights small, which gives wide basins even at margin 0. If the goal is not reached, `converged`
    is False and the weights are those of the first step that held the most patterns.

    Args:
        max_steps: the most updates of all weights.
    """
    rows = as_lesson(patterns, copies=6)
    return _perceptron(rows, as_scalar("margin", margin, low=0), as_count("max_steps", max_steps))


@jax.jit
def _perceptron(patterns: Patterns, margin: Array, max_steps: Any) -> LearnedNetwork:
    x, is_wide = patterns.astype(float), len(patterns) < 0.6 * patterns.shape[1]
    gram = matmul(x, x.T) if is_wide else matmul(x.T, x)
    rate = 0.5 / spectral_radius(lambda vector: matmul(gram, vector), len(gram))

    # The loop keeps how much of each Hebb term has been added, which is smaller than the weights.
    def stabilities_of(terms: Array) -> Array:
        if not is_wide:
            return x * matmul(x, outer_sum(terms, x))
        own = 2 * (terms * x).sum(0, keepdims=True)
        return x * (matmul(matmul(x, terms.T), x) + matmul(gram, terms)) - own

    def improve(loop: Any) -> Any:
        step, terms, previous, best, fewest, _ = loop
        needed = lax.cond(
            margin > 0,
            lambda: margin * jnp.linalg.norm(outer_sum(terms, x), axis=0, keepdims=True),
            lambda: 0 * terms[:1],
        )
        stabilities = stabilities_of(terms)
        done = (stabilities - jnp.maximum(needed, 0.5)).min() > 0
        lost = (stabilities.min(1) <= 0).sum(dtype=jnp.int32)
        best = jnp.where(done | (step == 1) | (lost < fewest), terms, best)
        # Aiming past the goal reaches it in a finite number of steps.
        moved = terms + rate * x * jax.nn.relu(jnp.maximum(1.15 * needed, 1) - stabilities)
        momentum = step.astype(float) / (step.astype(float) + 3)
        ahead = moved + momentum * (moved - previous)
        return step + 1, ahead, moved, best, jnp.minimum(lost, fewest), done

    start = varying((jnp.int32(0), 0 * x, 0 * x, 0 * x, jnp.int32(len(x)), jnp.bool(False)))
    *_, best, _, done = lax.while_loop(
        lambda loop: (loop[0] <= max_steps) & ~loop[-1], improve, start
    )
    return LearnedNetwork(patterns, outer_sum(best, x), converged=done, valid=margin >= 0)


def probability_flow(
    patterns: ArrayLike,
    decay: ArrayLike = 0.2,
    *,
    max_steps: int = 1000,
    tolerance: ArrayLike = 0.02,
    optimiser: Any = None,
) -> LearnedNetwork:
    """The weights and biases with the least flow from the patterns to their one-bit neighbours
    (Hillar, Sohl-Dickstein and Koepsell 2012): Σ exp(−x_i h_i) + ½ decay (Σ w² + Σ b²/10).

    Args:
        decay: larger values widen the basins, until patterns are lost.
        max_steps: of the optimiser.
        tolerance: it has converged once the gradient is this fraction of the decay's own, or less.
        optimiser: from optax; by default L-BFGS.
    """
    rows = as_lesson(patterns, copies=4 * _MEMORY + 10)
    settings = as_scalar("decay", decay, low=0), as_scalar("tolerance", tolerance, low=0)
    flow = _Flow(rows, *settings)
    steps = jnp.int32(as_count("max_steps", max_steps))
    if optimiser is None:
        return _minimise_by_lbfgs(flow, steps)
    # `jit` would know optax's functions by identity, and compile each `optax.adam()` anew.
    return _minimise(flow, steps, *_traced_descent(flow, optimiser))


class _Descent(NamedTuple):
    """The diagonal of `matrix` holds the biases, so the optimiser sees one symmetric matrix."""

    step: Int[Array, ""]
    matrix: Weights
    state: Any  # the optimiser's
    value: Float[Array, ""]
    gradient: Weights


class _Flow(eqx.Module):
    """The objective of `probability_flow`."""

    patterns: Patterns
    decay: Float[Array, ""]
    tolerance: Float[Array, ""]

    def value_and_gradient(self, matrix: Weights) -> tuple[Float[Array, ""], Weights]:
        x = self.patterns.astype(float)
        fields = matmul(x, matrix) + (1 - x) * matrix.diagonal()[None]
        flows = jnp.exp(jnp.minimum(-x * fields, 40))
        pull = self.decay * jnp.where(jnp.eye(len(matrix), dtype=bool), _BIAS_DECAY, 1) * matrix
        push = outer_sum(flows * x / 2, x) + jnp.diag((flows * x).sum(0))
        return flows.sum() + dots(pull, matrix).sum() / 2, pull - push

    def is_minimal(self, descent: _Descent) -> Bool[Array, ""]:
        n_patterns, n_units = self.patterns.shape
        goal = self.tolerance * self.decay * jnp.linalg.norm(descent.matrix)
        return ~(jnp.linalg.norm(descent.gradient) > goal + 1e-7 * n_patterns * n_units**0.5)


def _traced_descent(
    flow: _Flow, optimiser: Any, keeps_gradient: bool = False
) -> tuple[Closure, Closure]:
    """The start, and one step. `keeps_gradient` is for a line search that stores its last point."""
    import optax  # slow to import, and only needed here

    method = optax.with_extra_args_support(optimiser)
    loss = jax.custom_vjp(lambda matrix: flow.value_and_gradient(matrix)[0])
    loss.defvjp(
        lambda matrix: flow.value_and_gradient(matrix), lambda gradient, scale: (scale * gradient,)
    )

    def start() -> _Descent:
        zeros = jnp.zeros(2 * flow.patterns.shape[1:])
        return _Descent(jnp.int32(0), zeros, method.init(zeros), *flow.value_and_gradient(zeros))

    def improve(now: _Descent) -> _Descent:
        updates, state = method.update(
            now.gradient, now.state, now.matrix, value=now.value, grad=now.gradient, value_fn=loss
        )
        matrix = now.matrix + updates
        if keeps_gradient:
            value, gradient = (optax.tree.get(state, name) for name in ("value", "grad"))
        else:
            value, gradient = flow.value_and_gradient(matrix)
        return _Descent(now.step + 1, matrix, state, value, gradient)

    with jax.numpy_dtype_promotion("standard"):  # as optax needs
        traced_start = Closure(start)
        return traced_start, Closure(improve, traced_start.outputs)


@jax.jit
def _minimise_by_lbfgs(flow: _Flow, max_steps: Array) -> LearnedNetwork:
    import optax

    search = optax.scale_by_backtracking_linesearch(30, store_grad=True, increase_factor=4)
    lbfgs = optax.lbfgs(None, _MEMORY, linesearch=search)
    return _minimise(flow, max_steps, *_traced_descent(flow, lbfgs, keeps_gradient=True))


@filter_jit
def _minimise(flow: _Flow, max_steps: Array, start: Closure, improve: Closure) -> LearnedNetwork:
    end = lax.while_loop(
        lambda now: (now.step < max_steps) & ~flow.is_minimal(now),
        lambda now: improve(now),
        varying(start()),
    )
    weights, bias = end.matrix / 2 + end.matrix.T / 2, end.matrix.diagonal()
    valid = jnp.isfinite(end.value + flow.tolerance)
    return LearnedNetwork(flow.patterns, weights, bias, 1, flow.is_minimal(end), valid)
