"""Layers with Lagrangians, joined by synapses (Krotov 2021).

A layer's activity is g = ∇L(x), and its energy x·g − L(x). A synapse adds a function of the
activities that it joins. The flow dx/dt = −∂E/∂g never raises the energy, since each L is convex.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from hopjax.continuous.energies import EnergyBased, State, as_module
from hopjax.core.backend.arithmetic import dots, matmul
from hopjax.core.inputs.checks import as_choice, as_count, as_reals, require
from hopjax.core.registry import register
from hopjax.modern.lagrangians import Lagrangian


@register("lagrangian layer")
class Layer(eqx.Module):
    """Units of one shape with a convex Lagrangian. Without its `leak`, a layer adds no energy.

    Its activity is g = ∇L(x), and its energy x·g − L(x) (Krotov 2021).

    Args:
        lagrangian: L, a function from the layer's units to a number, such as `LogCosh()`.
        shape: of the units, without batch axes.
    """

    lagrangian: Lagrangian
    shape: tuple[int, ...] = eqx.field(static=True)
    leak: bool = eqx.field(static=True)

    def __init__(
        self, lagrangian: Lagrangian, shape: int | Sequence[int], leak: bool = True
    ) -> None:
        lengths = shape if isinstance(shape, Sequence) else [shape]
        self.shape = tuple(as_count("A layer's length", length, minimum=1) for length in lengths)
        self.lagrangian, self.leak = as_module(lagrangian, self.like), bool(leak)

    @property
    def like(self) -> jax.ShapeDtypeStruct:
        """Its units."""
        return jax.ShapeDtypeStruct(self.shape, jax.dtypes.canonicalize_dtype(float))


@register("synapse")
class Synapse(eqx.Module):
    """Adds `energy(*activities)` of the layers that it names. A module as `energy` is trained."""

    layers: tuple[str, ...] = eqx.field(static=True)
    energy: Callable[..., Float[Array, ""]]

    def __init__(self, layers: str | Sequence[str], energy: Callable[..., Any]) -> None:
        self.layers = (layers,) if isinstance(layers, str) else tuple(layers)
        self.energy = energy


@register("dense synapse")
class DenseSynapse(eqx.Module):
    """−gᵀ W g′, with a row of W for each unit of `lower` and a column for each of `upper`."""

    layers: tuple[str, ...] = eqx.field(static=True)
    weights: Float[Array, "lower upper"]

    def __init__(self, lower: str, upper: str, weights: ArrayLike) -> None:
        self.layers, self.weights = (lower, upper), as_reals("weights", weights).astype(float)

    def energy(self, lower: Array, upper: Array) -> Float[Array, ""]:
        require(
            self.weights.shape == (lower.size, upper.size),
            f"The weights between {self.layers} need shape {lower.size, upper.size}, not "
            f"{self.weights.shape}.",
        )
        return -dots(matmul(lower.ravel(), self.weights), upper.ravel())


@register("convolutional synapse")
class ConvSynapse(eqx.Module):
    """−Σ g′ × (kernel ⋆ g). Layers have shape `(channels, *space)`, as in Equinox.

    Args:
        kernel: of shape `(upper channels, lower channels, *window)`.
        stride: along every axis of space.
        padding: "valid" or "same".
    """

    layers: tuple[str, ...] = eqx.field(static=True)
    kernel: Float[Array, "upper lower *window"]
    stride: int = eqx.field(static=True)
    padding: str = eqx.field(static=True)

    def __init__(
        self, lower: str, upper: str, kernel: ArrayLike, stride: int = 1, padding: str = "valid"
    ) -> None:
        self.layers, self.kernel = (lower, upper), as_reals("kernel", kernel).astype(float)
        self.stride = as_count("stride", stride, minimum=1)
        self.padding = as_choice("padding", padding, ("valid", "same"))

    def energy(self, lower: Array, upper: Array) -> Float[Array, ""]:
        require(
            self.kernel.ndim == lower.ndim + 1 > 2 and self.kernel.shape[1] == len(lower),
            f"A kernel of shape {self.kernel.shape} does not fit the layer {self.layers[0]!r} of "
            f"shape {lower.shape}.",
        )
        strides = (self.stride,) * (lower.ndim - 1)
        (drive,) = lax.conv(
            lower[None], self.kernel, strides, self.padding.upper(), precision="highest"
        )
        require(
            drive.shape == upper.shape,
            f"The layer {self.layers[1]!r} needs shape {drive.shape}, not {upper.shape}.",
        )
        return -dots(drive.ravel(), upper.ravel())


class Lagrangians(EnergyBased):
    """A subclass gives its `graph`, and how a state holds the layers."""

    @abstractmethod
    def graph(self) -> tuple[Mapping[str, Layer], Sequence[Any]]:
        """The layers by name, and the synapses."""

    def gather(self, by_name: Mapping[str, Any]) -> Any:
        """One item for each layer, in the structure of a state."""
        return dict(by_name)

    @property
    def like(self) -> Any:
        return self.gather({name: layer.like for name, layer in self.graph()[0].items()})

    def activities(self, states: Any) -> State:
        """g = ∇L(x) of each layer."""
        rows = self.as_states(states)
        each = jax.vmap(lambda row: self.gather(self._activities(self.parts(row))[1]))
        found = each(rows.reshape(-1, self.n_units))
        return jax.tree.map(lambda part: part.reshape(rows.shape[:-1] + part.shape[1:]), found)

    def energy_of(self, state: State) -> Float[Array, ""]:
        (layers, _), units = self.graph(), self._by_name(state)
        values, activities = self._activities(state)
        leaks = (
            dots(units[name].ravel(), activities[name].ravel()) - values[name]
            for name in layers
            if layers[name].leak
        )
        return sum(leaks, self._synaptic_energy(activities))

    def velocity_of(self, state: State) -> State:
        (layers, _), units = self.graph(), self._by_name(state)
        slopes = jax.grad(self._synaptic_energy)(self._activities(state)[1])
        return self.gather(
            {name: -slopes[name] - (units[name] if layers[name].leak else 0) for name in layers}
        )

    def _by_name(self, state: State) -> dict[str, Array]:
        names = jax.tree.leaves(self.gather({name: name for name in self.graph()[0]}))
        return dict(zip(names, jax.tree.leaves(state), strict=True))

    def _activities(self, state: State) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each layer's Lagrangian, and its gradient."""
        (layers, _), values, activities = self.graph(), {}, {}
        for name, units in self._by_name(state).items():
            values[name], activities[name] = jax.value_and_grad(partial(layers[name].lagrangian))(
                units
            )
        return values, activities

    def _synaptic_energy(self, activities: Mapping[str, Array]) -> Float[Array, ""]:
        terms = (one.energy(*(activities[name] for name in one.layers)) for one in self.graph()[1])
        return sum(terms, jnp.zeros(()))


@register("layered")
class LayeredNetwork(Lagrangians):
    """Layers joined by synapses. A state is a dict of the layers' units; any left out start at
    zero.

    Example::

        image, patches = Layer(Power(2), (1, 28, 28)), Layer(LogSumExp(4, axis=0), (16, 7, 7))
        synapse = ConvSynapse("image", "patches", kernel, stride=4)
        network = LayeredNetwork({"image": image, "patches": patches}, [synapse])
        result = hj.recall(network, {"image": images})
    """

    names: tuple[str, ...] = eqx.field(static=True)
    layers: tuple[Layer, ...]
    synapses: tuple[Any, ...]

    def __init__(self, layers: Mapping[str, Layer], synapses: Sequence[Any]) -> None:
        if not (
            isinstance(layers, Mapping) and all(isinstance(one, Layer) for one in layers.values())
        ):
            raise TypeError(
                'layers must be a dict, such as {"visible": hj.modern.Layer(lagrangian, 9)}.'
            )
        require(len(layers) > 0, "There are no layers. Give at least one.")
        self.names = tuple(layers)
        self.layers = tuple(layers.values())
        synapses = tuple(synapses)  # they are read twice
        unknown = sorted({name for one in synapses for name in one.layers} - set(layers))
        require(not unknown, f"A synapse joins {unknown}, but the layers are {list(layers)}.")
        self.synapses = tuple(_fitted(synapse, layers) for synapse in synapses)
        energy = jax.eval_shape(lambda state: self.energy_of(state), self.like)
        require(energy.shape == (), "Each synapse must give one number as its energy.")

    def graph(self) -> tuple[Mapping[str, Layer], Sequence[Any]]:
        return dict(zip(self.names, self.layers, strict=True)), self.synapses

    def as_states(self, values: Any, name: str = "states") -> Float[Array, "*batch units"]:
        if isinstance(values, Mapping):
            values = {
                key: np.zeros(like.shape, like.dtype) for key, like in self.like.items()
            } | dict(values)
        return super().as_states(values, name)


def _fitted(synapse: Any, layers: Mapping[str, Layer]) -> Any:
    if not isinstance(synapse, Synapse):
        return synapse
    likes = (layers[name].like for name in synapse.layers)
    return Synapse(synapse.layers, as_module(synapse.energy, *likes))
