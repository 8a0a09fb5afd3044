"""Linear equalities on bits, which become the penalty P ‖A x − b‖²."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hopjax.core.inputs.checks import as_count, as_numbers, require
from hopjax.ising.labelled import are_numbered, places_of
from hopjax.ising.problems import Ising, Matrix, Qubo


class Equality(NamedTuple):
    """Σ coefficient × bit = total. A spin of +1 counts as a bit of 1."""

    variables: list[Hashable] | None  # None for all, in order
    coefficients: Float[np.ndarray, "variables"]
    total: float


def exactly(k: int, variables: Iterable[Hashable]) -> Equality:
    """The constraint that k of these variables are 1. Give their numbers, or their labels."""
    chosen = variables.tolist() if isinstance(variables, np.ndarray) else list(variables)
    if not all(isinstance(variable, Hashable) for variable in chosen):
        raise TypeError("exactly takes one set of variables. Make a list of one for each row.")
    require(len(set(chosen)) == len(chosen), "A variable is listed twice. List each once.")
    require(as_count("k", k) <= len(chosen), f"There are only {len(chosen)} variables, so not {k}.")
    return Equality(chosen, np.ones(len(chosen)), k)


def equality(coefficients: Any, total: int) -> Equality:
    """The constraint Σ coefficient × bit = total, in integers.

    Args:
        coefficients: a dict from some labels; or if variables are numbered, one for each in order.
    """
    is_labelled = isinstance(coefficients, Mapping)
    values = as_numbers(
        "coefficients", list(coefficients.values()) if is_labelled else coefficients
    )
    require(
        values.ndim == 1 and as_numbers("total", total).ndim == 0,
        "equality takes one row and one total. Make a list of one for each row.",
    )
    numbers = np.array([*values, total], float)
    require(
        (np.abs(numbers) < 2**50).all() and not (numbers % 1).any(),
        "Coefficients and totals must be integers, so that a penalty can be derived. Scale them.",
    )
    numbers /= max(1, np.gcd.reduce(numbers.astype(np.int64)))
    return Equality(list(coefficients) if is_labelled else None, numbers[:-1], numbers[-1])


class Constraints(NamedTuple):
    """A x = b."""

    matrix: Matrix
    totals: Float[np.ndarray, "constraints"]

    @classmethod
    def of(cls, equalities: Sequence[Equality], labels: Sequence[Hashable]) -> "Constraints":
        """With a column for each label."""
        from scipy import sparse  # slow to import, and only needed here

        if not all(isinstance(one, Equality) for one in equalities):
            raise TypeError("Make each constraint with hj.ising.exactly or hj.ising.equality.")
        require(
            all(one.variables is not None for one in equalities) or _ascend(labels),
            "These variables have labels of their own. Give equality a dict of coefficients by "
            "label.",
        )
        listed = [labels if one.variables is None else one.variables for one in equalities]
        lengths = [len(one.coefficients) for one in equalities]
        require(
            list(map(len, listed)) == lengths,
            f"Give a coefficient for each of {len(labels)} variables.",
        )
        columns = places_of((variable for row in listed for variable in row), labels)
        values = np.concatenate([one.coefficients for one in equalities])
        matrix = sparse.csr_array(
            (values, columns, np.cumsum([0, *lengths])), (len(listed), len(labels))
        )
        return cls(matrix, np.array([one.total for one in equalities], float))

    def hold(self, spins: np.ndarray) -> Bool[np.ndarray, "restarts"]:
        """Which states meet them all."""
        return (self.sums(spins) == self.totals.astype(np.int64)).all(1)

    def sums(
        self, spins: np.ndarray, part: slice = slice(None)
    ) -> Int[np.ndarray, "states constraints"]:
        """A x in integers, for the states of a part of the variables."""
        return (spins > 0) @ self.matrix[:, part].T.astype(np.int64)

    def added_to(self, ising: Ising, penalty: float) -> Ising:
        """The problem with P ‖A x − b‖² added."""
        from scipy import sparse

        linear = sparse.diags_array(2 * (self.totals @ self.matrix))
        misses = Qubo(self.matrix.T @ self.matrix - linear, self.totals @ self.totals).to_ising()
        parts = (
            (getattr(ising, name), getattr(misses, name)) for name in ("weights", "bias", "offset")
        )
        return Ising(*(own + penalty * added for own, added in parts))


def _ascend(labels: Sequence[Any]) -> bool:
    return are_numbered(labels) and list(labels) == sorted(labels)


def penalty_range(ising: Ising) -> tuple[float, float]:
    """Two powers of two. The first is a sixteenth of what one flip can gain: the lower a penalty,
    the easier the way between feasible states. The second exceeds the whole range of the energy, so
    that under it the ground state is feasible if any state is."""
    reach = abs(ising.weights).sum(1) + np.abs(ising.bias)
    first, sure = 2.0 ** np.frexp([2 * reach.max(), 2 * reach.sum()])[1]
    return first / 16, sure
