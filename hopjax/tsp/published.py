"""The published tour networks, each with its own constants."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.continuous import GradedNetwork
from hopjax.core.backend.arithmetic import dots
from hopjax.core.backend.cpu import get
from hopjax.core.backend.keys import Keys
from hopjax.core.dynamics import Carry, Dynamics
from hopjax.core.inputs.checks import as_positive, as_scalar, require
from hopjax.core.network import Network
from hopjax.tsp.instances import Instance
from hopjax.tsp.wiring import DistanceTable, TourWeights, as_distance_table

Distances = Instance | DistanceTable | ArrayLike


def hopfield_tank(
    instance: Distances,
    A: ArrayLike = 500,
    B: ArrayLike = 500,
    C: ArrayLike = 200,
    D: ArrayLike = 500,
    n: ArrayLike | None = None,
    gain: ArrayLike = 50,
) -> GradedNetwork:
    """The 1985 network. Its constants are meant for ten cities in the unit square.

    The input is C × n, where n is by default one and a half times the number of cities.

    Args:
        A, B, C: the penalties for two units on in one city, for two in one position, and for a
            wrong total.
        D: the weight of the distances.
        gain: 1/u₀ of the sigmoid.
    """
    weights = TourWeights(instance, A, B, C, D)
    active = as_scalar("n", 1.5 * len(weights.table.distances) if n is None else n, low=0)
    return GradedNetwork(weights, weights.penalties[2] * active, gain=gain, sigmoid="logistic")


def talavan_yanez(instance: Distances, C: ArrayLike = 1e-3, gain: ArrayLike = 50) -> GradedNetwork:
    """The same weights with no leak, and penalties under which only tours are stable corners.

    D = 1/d_max, B = 3 + C, A = B − d_min/d_max and n = cities + 3/C (Talaván and Yáñez 2002).
    """
    table, C = as_distance_table(instance), as_positive("C", C)
    n_cities, longest = len(table.distances), longest_distance(table).astype(C.dtype)
    shortest = jnp.where(jnp.eye(n_cities, dtype=bool), jnp.inf, table.distances).min()
    weights = TourWeights(table, 3 + C - shortest.astype(C.dtype) / longest, 3 + C, C, 1 / longest)
    return GradedNetwork(
        weights, C * n_cities + 3, gain=gain, sigmoid="logistic", resistance=jnp.inf
    )


def chen_aihara(instance: Distances, D: ArrayLike = 1, gain: ArrayLike = 125) -> GradedNetwork:
    """The network for `Chaotic`: A = B = 1, C = 0 and an input of 1, for distances well under 1/D.

    The model is Chen and Aihara's (1995). D weighs the distances against the penalties.
    """
    return GradedNetwork(TourWeights(instance, 1, 1, 0, D), 1, gain=gain, sigmoid="logistic")


def longest_distance(table: DistanceTable) -> Float[Array, ""]:
    """The largest distance, or 1 if all cities are in one place."""
    longest = table.distances.max()
    return jnp.where(longest == 0, 1, longest)


class Chaotic(Dynamics):
    """Chen and Aihara's chaotic annealing (1995), for a graded network of `TourWeights`.

    One unit at a time, u ← damping × u + strength × field − z (V − target). The feedback z makes
    the network chaotic, and shrinks by the fraction `decay` in each sweep.
    """

    damping: Float[Array, ""]
    strength: Float[Array, ""]
    feedback: Float[Array, ""]
    decay: Float[Array, ""]
    target: Float[Array, ""]

    def __init__(
        self,
        damping: ArrayLike = 0.9,
        strength: ArrayLike = 0.015,
        feedback: ArrayLike = 0.08,
        decay: ArrayLike = 0.001,
        target: ArrayLike = 0.65,
    ) -> None:
        self.damping = as_scalar("damping", damping, 0, 1)
        self.strength = as_scalar("strength", strength, 0)
        self.feedback = as_scalar("feedback", feedback, 0)
        self.decay = as_scalar("decay", decay, 0, 1)
        self.target = as_scalar("target", target, 0, 1)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        require(
            isinstance(getattr(network, "wiring", None), TourWeights)
            and getattr(network, "sigmoid", None) == "logistic",
            "Chaotic moves a tour network with the logistic sigmoid, such as hj.tsp.chen_aihara.",
        )
        require(
            type(network).fields is GradedNetwork.fields,
            "Chaotic computes the fields from the tour's weights, and cannot follow an override.",
        )
        assert isinstance(network, GradedNetwork)
        assert isinstance(network.wiring, TourWeights)
        table, (A, B, C, D) = network.wiring.table, network.wiring.penalties
        n_cities, n_cues = len(table.distances), len(carry.states)
        feedback = self.feedback * (1 - self.decay) ** index.astype(float)

        # While one city's units are visited no other city changes, and its distance to itself is
        # zero. So only its row sum has to be followed unit by unit.
        def visit_city(outputs: Array, city: Array) -> tuple[Array, Array]:
            own = get(outputs, city)
            others = outputs.sum(0) - own
            by_city = jnp.moveaxis(outputs, 0, -1)
            arrive, leave = (
                dots(by_city, d) for d in (table.distances[:, city], table.distances[city])
            )
            travel = jnp.roll(arrive, 1, 0) + jnp.roll(leave, -1, 0)
            fields = inputs[city] - B * others - C * others.sum(0, keepdims=True) - D * travel

            def visit(row: Array, unit: Any) -> tuple[Array, Any]:
                state, output, field = unit
                field -= A * (row - output) + C * row
                state = self.damping * state + self.strength * field
                state -= feedback * (output - self.target)
                new_output = jax.nn.sigmoid(2 * network.gain * state)
                return row - output + new_output, (state, new_output)

            _, (row_states, own) = lax.scan(visit, own.sum(0), (states[city], own, fields))
            return outputs.at[city].set(own), row_states

        inputs = network.input.T.reshape(n_cities, n_cities, -1)
        states, outputs = (
            values.T.reshape(n_cities, n_cities, n_cues)
            for values in (carry.states, network.outputs(carry.states))
        )
        _, states = lax.scan(visit_city, outputs, jnp.arange(n_cities, dtype=jnp.int32))
        return carry._replace(states=states.reshape(-1, n_cues).T)
