"""Real-valued units: Hopfield's 1984 network, and networks with any energy."""

from hopjax.continuous.descent import Descent
from hopjax.continuous.energies import EnergyNetwork
from hopjax.continuous.flows import Adaptive, Euler
from hopjax.continuous.network import GradedNetwork
from hopjax.continuous.steady import equilibrium_propagation, steady_state

__all__ = [
    "Adaptive",
    "Descent",
    "EnergyNetwork",
    "Euler",
    "GradedNetwork",
    "equilibrium_propagation",
    "steady_state",
]
