"""Convex functions of a layer, whose gradients are its activities."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from hopjax.core.inputs.checks import as_count, as_positive, as_reals
from hopjax.core.registry import register

Lagrangian = Callable[[Float[Array, "*shape"]], Float[Array, ""]]

_SMALL_VARIANCE = 1e-5


@register("log-sum-exp lagrangian")
class LogSumExp(eqx.Module):
    """(1/β) ln Σ exp(β x), whose gradient is softmax(β x): over the layer, or along one `axis`."""

    beta: Float[Array, ""]
    axis: int | None = eqx.field(static=True, default=None)

    def __init__(self, beta: ArrayLike, axis: int | None = None) -> None:
        self.beta, self.axis = as_positive("beta", beta), axis

    def __call__(self, x: Float[Array, "*shape"]) -> Float[Array, ""]:
        return jax.nn.logsumexp(self.beta * x, self.axis).sum() / self.beta


@register("power lagrangian")
class Power(eqx.Module):
    """`Σ |x|ⁿ / n`, or if `rectified` over the positive x alone. Power 1 gives signs as outputs."""

    power: int = eqx.field(static=True)
    rectified: bool = eqx.field(static=True)

    def __init__(self, power: int, rectified: bool = False) -> None:
        self.power, self.rectified = as_count("power", power, minimum=1), rectified

    def __call__(self, x: Float[Array, "*shape"]) -> Float[Array, ""]:
        return ((jax.nn.relu(x) if self.rectified else jnp.abs(x)) ** self.power).sum() / self.power


@register("log-cosh lagrangian")
class LogCosh(eqx.Module):
    """(1/β) Σ ln cosh(β x), whose gradient is tanh(β x)."""

    beta: Float[Array, ""]

    def __init__(self, beta: ArrayLike = 1.0) -> None:
        self.beta = as_positive("beta", beta)

    def __call__(self, x: Float[Array, "*shape"]) -> Float[Array, ""]:
        return (jnp.logaddexp(self.beta * x, -self.beta * x) - jnp.log(2)).sum() / self.beta


@register("layer-norm lagrangian")
class LayerNorm(eqx.Module):
    """D γ √(variance + 10⁻⁵) + δ·x for each row of D units. Its gradient is the layer norm with the
    scalar `gain` γ and the `shift` δ. It is convex while the gain is positive."""

    gain: Float[Array, ""]
    shift: Float[Array, "*#units"]

    def __init__(self, gain: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> None:
        self.gain, self.shift = as_positive("gain", gain), as_reals("shift", shift).astype(float)

    def __call__(self, x: Float[Array, "*rows units"]) -> Float[Array, ""]:
        spread = jnp.sqrt(x.var(-1) + _SMALL_VARIANCE).sum()
        return x.shape[-1] * self.gain * spread + (jnp.broadcast_to(self.shift, x.shape) * x).sum()
