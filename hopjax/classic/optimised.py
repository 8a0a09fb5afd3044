"""Rules that iterate until the patterns are held: the margin perceptron and probability flow."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike

from hopjax.classic.learned import LearnedNetwork, Patterns, as_lesson, outer_sum
from hopjax.core.arithmetic import dots, matmul
from hopjax.core.checks import as_count, as_scalar
from hopjax.core.sharding import varying
from hopjax.core.spectrum import spectral_radius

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
        tolerance: it has converged once the gradient is this share of the decay's own, or less.
        optimiser: from optax; by default L-BFGS.
    """
    rows = as_lesson(patterns, copies=4 * _MEMORY + 10)
    settings = as_scalar("decay", decay, low=0), as_scalar("tolerance", tolerance, low=0)
    return _probability_flow(
        rows, *settings, jnp.int32(as_count("max_steps", max_steps)), optimiser
    )


@eqx.filter_jit
def _probability_flow(
    patterns: Patterns, decay: Array, tolerance: Array, max_steps: Array, optimiser: Any
) -> LearnedNetwork:
    import optax  # slow to import, and only needed here

    x, n_units = patterns.astype(float), patterns.shape[1]

    # The diagonal holds the biases, so the optimiser sees one symmetric matrix.
    def flows_and_pull(matrix: Array) -> tuple[Array, Array]:
        bias = matrix.diagonal()[None]
        fields = matmul(x, matrix) + (1 - x) * bias
        shrink = decay * jnp.where(jnp.eye(n_units, dtype=bool), _BIAS_DECAY, 1)
        return jnp.exp(jnp.minimum(-x * fields, 40)), shrink * matrix

    @jax.custom_vjp
    def loss(matrix: Array) -> Array:
        return loss_and_gradient(matrix)[0]

    def loss_and_gradient(matrix: Array) -> tuple[Array, Array]:
        flows, pull = flows_and_pull(matrix)
        push = outer_sum(flows * x / 2, x) + jnp.diag((flows * x).sum(0))
        return flows.sum() + dots(pull, matrix).sum() / 2, pull - push

    loss.defvjp(loss_and_gradient, lambda gradient, scale: (scale * gradient,))
    search = optax.scale_by_backtracking_linesearch(30, store_grad=True, increase_factor=4)
    method = optax.with_extra_args_support(
        optimiser or optax.lbfgs(None, _MEMORY, linesearch=search)
    )

    def done(matrix: Array, gradient: Array) -> Array:
        goal = tolerance * decay * jnp.linalg.norm(matrix) + 1e-7 * len(x) * n_units**0.5
        return ~(jnp.linalg.norm(gradient) > goal)

    def improve(loop: Any) -> Any:
        step, matrix, state, value, gradient = loop
        updates, state = method.update(
            gradient, state, matrix, value=value, grad=gradient, value_fn=loss
        )
        matrix += updates
        if optimiser is None:  # the line search has just been there
            value, gradient = (optax.tree.get(state, name) for name in ("value", "grad"))
        else:
            value, gradient = loss_and_gradient(matrix)
        return step + 1, matrix, state, value, gradient

    zeros = jnp.zeros((n_units, n_units))
    with jax.numpy_dtype_promotion("standard"):  # as optax needs
        start = varying((jnp.int32(0), zeros, method.init(zeros), *loss_and_gradient(zeros)))
        _, matrix, _, value, gradient = lax.while_loop(
            lambda loop: (loop[0] < max_steps) & ~done(loop[1], loop[4]), improve, start
        )
    converged, valid = done(matrix, gradient), jnp.isfinite(value + tolerance)
    return LearnedNetwork(
        patterns, matrix / 2 + matrix.T / 2, matrix.diagonal(), 1, converged, valid
    )
