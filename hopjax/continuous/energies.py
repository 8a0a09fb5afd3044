"""Networks that are given by an energy, over states of any structure."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from hopjax.continuous.descent import Descent
from hopjax.core.backend.closures import Closure
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.clamping import is_listed_array
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_numbers, as_reals, require
from hopjax.core.network import Network

State = Any  # an array, or a PyTree of arrays
Rows = Float[Array, "*batch units"]


class EnergyBased(Network):
    """A subclass gives `like` and `energy_of`, and `velocity_of` if the flow is not −∇E.

    Dynamics see each state as one row, which holds its arrays one after another.
    """

    @property
    @abstractmethod
    def like(self) -> Any:
        """One state, with a `jax.ShapeDtypeStruct` for each array."""

    @abstractmethod
    def energy_of(self, state: State) -> Float[Array, ""]:
        """The energy of one state."""

    def velocity_of(self, state: State) -> State:
        """dx/dt of one state."""
        return jax.tree.map(jnp.negative, jax.grad(self.energy_of)(state))

    @property
    def n_units(self) -> int:
        return sum(part.size for part in jax.tree.leaves(self.like))

    def as_states(self, values: Any, name: str = "states") -> Rows:
        structure: Any = jax.tree.structure(self.like)
        shapes = jax.tree.leaves(self.like)
        try:
            parts = [as_reals(name, part) for part in structure.flatten_up_to(values)]
            batches = [
                _batch_of(part.shape, like.shape) for part, like in zip(parts, shapes, strict=True)
            ]
            batch = np.broadcast_shapes(*batches)
        except ValueError as error:
            if eqx.is_array(values) and values.shape[-1:] == (self.n_units,):
                return as_reals(name, values).astype(shapes[0].dtype)
            wanted = jax.tree.map(jnp.shape, self.like)
            raise ValueError(
                f"{name} must be shaped like {wanted}, after any batch axes. {error}"
            ) from None
        pairs = zip(parts, shapes, strict=True)
        rows = [
            jnp.broadcast_to(part, batch + like.shape).reshape(*batch, like.size).astype(like.dtype)
            for part, like in pairs
        ]
        return jnp.concatenate(rows, axis=-1)

    def shaped(self, states: Rows) -> State:
        return self.parts(states)

    def parts(self, rows: Rows) -> State:
        """Rows of units in the structure of `like`."""
        structure: Any = jax.tree.structure(self.like)
        shapes = jax.tree.leaves(self.like)
        parts = jnp.split(rows, np.cumsum([like.size for like in shapes])[:-1], axis=-1)
        pairs = zip(parts, shapes, strict=True)
        return structure.unflatten(
            part.reshape(rows.shape[:-1] + like.shape) for part, like in pairs
        )

    def accepts(self, states: Rows) -> Bool[Array, "*batch"]:
        return jnp.isfinite(states).all(-1)

    def unit_scales(self, states: Rows) -> Rows:
        return jnp.abs(states) + 1

    def default_dynamics(self) -> Dynamics:
        return Descent(0.1)

    def energy(self, states: State) -> Float[Array, "*batch"]:
        return _energies(self, self.as_states(states))

    def fields(self, states: Any) -> State:
        """dx/dt, in the form in which the states were given."""
        rows = self.as_states(states)
        is_flat = eqx.is_array(states) and states.shape == rows.shape
        return self.velocity(rows) if is_flat else self.shaped(self.velocity(rows))

    def velocity(self, states: Rows) -> Rows:
        """dx/dt, of states as rows."""
        return _velocities(self, states)


def _batch_of(shape: tuple[int, ...], own: tuple[int, ...]) -> tuple[int, ...]:
    n_axes = len(shape) - len(own)
    require(n_axes >= 0 and shape[n_axes:] == own, f"One part has shape {shape}.")
    return shape[:n_axes]


def _for_each(function: Callable[[Array], Array], rows: Rows) -> Array:
    # Users' products would otherwise be rounded to TF32 on a GPU, and never come to rest.
    with jax.default_matmul_precision("highest"):
        results = jax.vmap(function)(rows.reshape(-1, rows.shape[-1]))
    return results.reshape(rows.shape[:-1] + results.shape[1:])


@filter_jit
def _energies(network: EnergyBased, rows: Rows) -> Float[Array, "*batch"]:
    return _for_each(lambda row: network.energy_of(network.parts(row)), rows)


@filter_jit
def _velocities(network: EnergyBased, rows: Rows) -> Rows:
    def velocity(row: Array) -> Array:
        parts = jax.tree.leaves(network.velocity_of(network.parts(row)))
        return jnp.concatenate([part.ravel() for part in parts])

    # In a gradient, computing it again is quicker than keeping its parts for every step.
    return _for_each(jax.checkpoint(velocity), rows)


def as_module(function: Callable[..., Any], *likes: Any) -> Callable[..., Any]:
    """A function of such states as a PyTree, so that gradients reach what it closes over."""
    if isinstance(function, eqx.Module):
        return function
    with jax.default_matmul_precision("highest"):
        return Closure(
            function, *jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), likes)
        )


class EnergyNetwork(EnergyBased):
    """A network with any energy. Its field is −∇E, and its dynamics `Descent`.

    Args:
        energy: maps one state to a number. Gradients reach the arrays that it closes over, or if it
            is an Equinox module, its own.
        like: one state, as an array or a PyTree of arrays. Only its shapes count.

    Example::

        wells = hj.continuous.EnergyNetwork(lambda x: ((x**2 - 1) ** 2).sum(), jnp.zeros(5))
        result = hj.recall(wells, cues, hj.continuous.Descent(0.05))
    """

    function: Callable[[State], Float[Array, ""]]
    structure: Any = eqx.field(static=True)
    shapes: tuple[jax.ShapeDtypeStruct, ...] = eqx.field(static=True)

    def __init__(self, energy: Callable[[Any], Any], like: Any) -> None:
        if not callable(energy):
            raise TypeError("energy must be a function of one state, such as lambda x: x @ x / 2.")
        parts, self.structure = jax.tree.flatten(like, is_leaf=is_listed_array)
        shapes = [as_numbers("like", part).shape for part in parts]
        require(sum(map(math.prod, shapes)) > 0, "like holds no numbers. Give one state.")
        real = jax.dtypes.canonicalize_dtype(float)
        self.shapes = tuple(jax.ShapeDtypeStruct(shape, real) for shape in shapes)
        self.function = as_module(energy, self.like)
        shapes = jax.tree.map(jnp.shape, jax.eval_shape(lambda x: self.function(x), self.like))
        require(shapes == (), f"energy must give one number for one state, not {shapes}. Sum it.")

    @property
    def like(self) -> Any:
        return self.structure.unflatten(self.shapes)

    def energy_of(self, state: State) -> Float[Array, ""]:
        return self.function(state)
