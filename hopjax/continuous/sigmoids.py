"""The input–output curves of a graded unit, at a gain of one."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Curve = Callable[[Float[Array, "*shape"]], Float[Array, "*shape"]]


class Sigmoid(NamedTuple):
    """V = g(x), its inverse, and ∫ g⁻¹ dV from g(0) to g(x).

    The integral is a function of x, because V rounds to its limit long before x is large.
    """

    output: Curve
    inverse: Curve
    integral: Curve


def _tanh_integral(x: Array) -> Array:
    """x tanh x − ln cosh x, in a form that does not cancel near zero or far from it."""
    is_near = jnp.abs(x) < 1
    near, far = jnp.where(is_near, x, 0), jnp.minimum(jnp.abs(x), 50)
    output, tail = jnp.tanh(near), jnp.exp(-2 * far)
    return jnp.where(
        is_near,
        near * output + jnp.log1p(-jnp.square(output)) / 2,
        float(np.log(2)) - jnp.log1p(tail) - 2 * far * tail / (1 + tail),
    )


def _arctan_integral(x: Array) -> Array:
    """(2/π²) ln(1 + y²) with y = πx/2, and no y² that could overflow."""
    size = jnp.minimum(jnp.abs(np.pi / 2 * x), jnp.finfo(x.dtype).max)
    large = jnp.where(size > 1, size, 1)
    return 2 / np.pi**2 * (2 * jnp.log(large) + jnp.log1p(jnp.square(size / large / large)))


SIGMOIDS = {
    "tanh": Sigmoid(jnp.tanh, jnp.arctanh, _tanh_integral),
    "logistic": Sigmoid(
        lambda x: jax.nn.sigmoid(2 * x),
        lambda output: (jnp.log(output) - jnp.log1p(-output)) / 2,
        lambda x: _tanh_integral(x) / 2,
    ),
    "arctan": Sigmoid(
        lambda x: 2 / np.pi * jnp.arctan(np.pi / 2 * x),
        lambda output: jnp.where(
            jnp.abs(output) < 1, 2 / np.pi * jnp.tan(np.pi / 2 * output), jnp.arctanh(output)
        ),
        _arctan_integral,
    ),
}
