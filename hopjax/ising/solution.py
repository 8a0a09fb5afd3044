"""What the solvers return."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float, Int


@dataclass(frozen=True, eq=False)
class Solution:
    """The best state found. A QUBO's value is its energy, and a cut is minus the energy.

    Attributes:
        spins, energy: of the best restart; a feasible one, if there is any. No penalty is included.
        restart_energies, samples, restart_feasible: of each restart's best state. Samples are bits
            for a QUBO, and else spins.
        status: "optimal" if every state was tried, and "infeasible" if none of them met the
            constraints. Else what ended it: "target", "time limit", "interrupted" or "steps".
        feasible: whether the best state meets the constraints.
        labels: of the variables, in order.
    """

    spins: Int[np.ndarray, "units"] = field(repr=False)
    energy: float
    restart_energies: Float[np.ndarray, "restarts"] = field(repr=False)
    samples: Int[np.ndarray, "restarts units"] = field(repr=False)
    restart_feasible: Bool[np.ndarray, "restarts"] = field(repr=False)
    status: str
    feasible: bool
    labels: Sequence[Hashable] = field(repr=False)
    is_in_bits: bool = field(repr=False)

    @property
    def optimal(self) -> bool:
        """Whether it is proven that no state is better."""
        return self.status == "optimal"

    @property
    def bits(self) -> Int[np.ndarray, "units"]:
        """The state as 0 and 1."""
        return (self.spins + 1) // 2

    @property
    def by_label(self) -> dict[Hashable, int]:
        """Each variable's bit for a QUBO, and else its spin or side."""
        values = self.bits if self.is_in_bits else self.spins
        return dict(zip(self.labels, values.tolist(), strict=True))

    @property
    def sides(self) -> Int[np.ndarray, "nodes"]:
        """±1 for each node of a graph."""
        return self.spins

    @property
    def cut(self) -> float:
        """The weight cut in a graph; an `int` if it is one."""
        return int(-self.energy) if self.energy % 1 == 0 else -self.energy

    @property
    def restart_cuts(self) -> Float[np.ndarray, "restarts"]:
        """That of each restart."""
        return 0 - self.restart_energies
