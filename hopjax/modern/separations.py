"""From one query's scores to weights that sum to one, with the matching smooth maximum.

Each of those that have names is the p that maximises p·s + H(p)/β for a Tsallis entropy H:
Shannon's gives softmax, order 2 gives sparsemax and order 1.5 gives entmax (Martins, Niculae and
McNamee 2023).
"""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from hopjax.core.backend.arithmetic import dots
from hopjax.core.backend.sharding import varying
from hopjax.core.inputs.checks import as_choice, as_count, as_positive
from hopjax.core.registry import register

ORDERS = {"softmax": 1.0, "entmax": 1.5, "sparsemax": 2.0}

Scores = Float[Array, "patterns"]
Mask = Bool[Array, "patterns"]


@register("top-k separation")
class TopK(eqx.Module):
    """Softmax over the k best scores. Of equal ones, the first patterns count."""

    k: int = eqx.field(static=True)

    def __init__(self, k: int) -> None:
        self.k = as_count("k", k, minimum=1)

    def weights(self, scores: Scores, mask: Mask, beta: Array) -> Scores:
        return weights("softmax", scores, self._best(scores, mask), beta)

    def smooth_maximum(self, scores: Scores, mask: Mask, beta: Array) -> Float[Array, ""]:
        return smooth_maximum("softmax", scores, self._best(scores, mask), beta)

    def _best(self, scores: Scores, mask: Mask) -> Mask:
        seen = jnp.where(mask, lax.stop_gradient(scores), -jnp.inf)
        _, places = lax.top_k(seen, min(self.k, len(scores)))
        return mask & jnp.zeros_like(mask).at[places].set(True)


@register("polynomial separation")
class Polynomial(eqx.Module):
    """Weights in proportion to max(score, 0)ⁿ, whatever β is. It has no energy."""

    power: int = eqx.field(static=True)

    def __init__(self, power: int) -> None:
        self.power = as_count("power", power, minimum=1)

    def weights(self, scores: Scores, mask: Mask, beta: Array) -> Scores:
        positive = jnp.where(mask & (scores > 0), scores, 0)
        best = lax.stop_gradient(positive.max())
        return _normalised((positive / jnp.where(best > 0, best, 1)) ** self.power)

    def smooth_maximum(self, scores: Scores, mask: Mask, beta: Array) -> Float[Array, ""]:
        raise ValueError("A polynomial separation has no energy. DenseMemory has one, for spins.")


@register("epanechnikov separation")
class Epanechnikov(eqx.Module):
    """For distances: E = −(1/β) ln(ε + Σ max(0, 1 − β‖q − x‖²/2)). Its update is the mean of the
    patterns within √(2/β), and a state that has none stays where it is."""

    epsilon: float = eqx.field(static=True)

    def __init__(self, epsilon: float = 1e-9) -> None:
        as_positive("epsilon", epsilon)
        self.epsilon = float(epsilon)

    def weights(self, scores: Scores, mask: Mask, beta: Array) -> Scores:
        return _normalised((mask & (beta * scores > -1)).astype(scores.dtype))

    def smooth_maximum(self, scores: Scores, mask: Mask, beta: Array) -> Float[Array, ""]:
        heights = jnp.where(mask & (beta * scores > -1), 1 + beta * scores, 0)
        return jnp.log(self.epsilon + heights.sum()) / beta


Separation = str | TopK | Polynomial | Epanechnikov


def as_separation(separation: Any) -> Separation:
    """A name, or one of the classes above."""
    if isinstance(separation, TopK | Polynomial | Epanechnikov):
        return separation
    if isinstance(separation, str) and separation in ("top-k", "topk", "polynomial"):
        raise ValueError("This separation needs a number: hj.modern.TopK(5) or Polynomial(10).")
    name = as_choice("separation", separation, (*ORDERS, "epanechnikov"))
    return Epanechnikov() if name == "epanechnikov" else name


def _normalised(shares: Scores) -> Scores:
    return shares / jnp.where(shares.any(), shares.sum(), 1)


def _gaps(scores: Scores, mask: Mask, beta: Array) -> tuple[Scores, Float[Array, ""]]:
    """β (s − max s), which cannot overflow, and that maximum."""
    best = lax.stop_gradient(jnp.where(mask.any(), scores.max(where=mask, initial=-jnp.inf), 0))
    return beta * jnp.where(mask, scores - best, 0), best


def weights(separation: Separation, scores: Scores, mask: Mask, beta: Array) -> Scores:
    """The weight of each pattern. All are zero if all are masked."""
    if not isinstance(separation, str):
        return separation.weights(scores, mask, beta)
    gaps, order = _gaps(scores, mask, beta)[0], ORDERS[separation]
    if order == 1:
        shares = jnp.where(mask, jnp.exp(gaps), 0)
    else:
        power = round(1 / (order - 1))
        shares = _above_threshold(jnp.where(mask, gaps / power, -2), power) ** power
    return shares / jnp.where(mask.any(), shares.sum(), 1)


def smooth_maximum(
    separation: Separation, scores: Scores, mask: Mask, beta: Array
) -> Float[Array, ""]:
    """max over p of p·s + (H(p) − H(uniform))/β. It runs from the mean score to the largest."""
    if not isinstance(separation, str):
        return separation.smooth_maximum(scores, mask, beta)
    (gaps, best), order = _gaps(scores, mask, beta), ORDERS[separation]
    count = jnp.maximum(mask.sum(), 1).astype(scores.dtype)
    if order == 1:
        # At small β the logarithm of a mean near one would lose its digits.
        mean, excess = (f(gaps).sum(where=mask) / count for f in (jnp.exp, jnp.expm1))
        near = excess > -0.5
        logs = jnp.log1p(jnp.where(near, excess, 0)), jnp.log(jnp.where(near, 1, mean))
        return best + jnp.where(near, *logs) / beta
    shares = weights(separation, scores, mask, beta)
    # Σ p^α − Σ u^α, written so that it is small by terms when p is near the uniform u.
    roots = jnp.sqrt(jnp.where(shares > 0, shares, 1)) * (shares > 0).astype(shares.dtype)
    root = 1 / jnp.sqrt(count)
    terms = (roots - root) ** 2 * ((roots + root) ** 2 if order == 2 else roots + root / 2)
    lost = jnp.where(mask, terms, 0).sum() / (order * (order - 1))
    return best + (dots(shares, gaps) - lost) / beta


def _above_threshold(levels: Scores, power: int) -> Scores:
    """(levels − τ)₊ for the τ at which their `power`-norm is one. The highest level is zero."""

    def newton(levels: Scores, threshold: Array) -> Array:
        above = levels > threshold
        heights = jnp.where(above, levels - threshold, 0)
        if power == 1:
            return threshold + (heights.sum() - 1) / above.sum().clip(1).astype(levels.dtype)
        norm = jnp.sqrt(jnp.maximum(dots(heights, heights), 1e-30))
        return threshold + jnp.where(above.any(), (norm - 1) * norm, 0) / heights.sum().clip(1e-15)

    # The norm is convex in τ, so from −1 Newton's method only rises. One more step from its end
    # has the derivative of the true threshold.
    fixed, start = lax.stop_gradient(levels), varying(jnp.array(-1, levels.dtype))

    def rise(pair: Any) -> tuple[Array, Array]:
        return pair[1], newton(fixed, pair[1])

    found, _ = lax.while_loop(lambda pair: pair[1] > pair[0], rise, (start - 1, start))
    threshold = newton(levels, found)
    return jnp.where(levels > threshold, levels - threshold, 0)
