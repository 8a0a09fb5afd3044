"""From a problem to its lowest state found."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int8

from hopjax.core.backend.cpu import VECTOR
from hopjax.core.inputs.checks import as_choice, as_count, as_keys, as_numbers, as_one_key, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import as_spins, require_units
from hopjax.core.restarts import worker_devices
from hopjax.core.running.deadline import Deadline
from hopjax.ising import cores, enumeration
from hopjax.ising.annealers import fits_lanes
from hopjax.ising.constraints import Constraints, Equality, equality, penalty_range
from hopjax.ising.labelled import Labelled, as_graph, as_problem
from hopjax.ising.problems import Ising, Qubo
from hopjax.ising.search import Budget, search
from hopjax.ising.solution import Solution

METHODS = ("auto", "stochastic", "graded", "both")

Starts = Int8[np.ndarray, "restarts units"]

_RESTARTS, _DENSE_RESTARTS, _ACCELERATOR_RESTARTS = 2 * VECTOR, 8, 1024
_WORK_EACH_UNIT, _LEAST_WORK = 120_000, 10**8  # of a default search, in edges read
_VISIT = 24  # what a visit costs beside its edges
_STAGES = 0.1, 0.4, 1  # of the budget. The first is repeated until a penalty is large enough
_PENALTY_GROWTH = 4
_BYTES_PER_UNIT = 64


def solve(
    problem: Any,
    *,
    key: Array,
    method: str = "auto",
    restarts: int | None = None,
    steps: int | None = None,
    time_limit: float | None = None,
    target: float | None = None,
    initial: Any = None,
    constraints: Equality | Iterable[Equality] | None = None,
) -> Solution:
    """The lowest state of several restarts. No flip of one or two variables improves any of them.

    Ctrl-C gives the best answer so far.

    Args:
        problem: a `Qubo`, `Ising` or `Graph`, a dimod model, a dict of a QUBO's terms such as
            {("a", "b"): 2}, or a networkx graph.
        method: "stochastic" anneals by Metropolis, "graded" raises the gain of graded units, and
            "both" gives each half of the restarts. "auto" tries every state of up to 22 variables,
            and else anneals.
        restarts: by default 128, or 8 with over 250 neighbours to a variable. Under a time limit,
            as many as fill the machine.
        steps: the sweeps of each restart, over all its runs. The default follows the size, or under
            a time limit is unlimited.
        time_limit: seconds, compiling left out.
        target: stop once an energy is this low.
        initial: a state to improve on, or one for each restart: arrays in the order of
            `.labels`, dicts by label, a `Solution` or a dimod `SampleSet`.
        constraints: made by `exactly` and `equality`. Their penalty is derived.

    Example::

        hj.ising.solve(qubo, key=key, time_limit=0.5, constraints=hj.ising.exactly(3, range(40)))
    """
    with Deadline(time_limit) as deadline:
        labelled = problem if isinstance(problem, Labelled) else as_problem(problem)
        ising, method = labelled.problem.to_ising(), as_choice("method", method, METHODS)
        equalities = [constraints] if isinstance(constraints, Equality) else list(constraints or ())
        limits = Constraints.of(equalities or [equality({}, 0)], labelled.labels)
        landscape = limits.added_to(ising, 1) if equalities else ising
        key, goal = as_keys(as_one_key(key)), _as_target(target) + _rounding(ising)
        starts = _starts(initial, labelled, restarts, _default_restarts(landscape, time_limit), key)
        steps = None if steps is None else as_count("steps", steps, minimum=1)
        if method == "auto" and len(ising.bias) <= enumeration.MOST_UNITS:
            ends = enumeration.ground_states(ising, limits, len(starts))
            status = "optimal" if limits.hold(ends).any() else "infeasible"
            return _solution(labelled, ising, limits, ends, status)

        def improve(landscape: Ising, starts: Starts, fraction: float) -> Starts:
            parts, ends = _parts(method, starts), []
            for place, (name, own) in enumerate(parts):
                is_timed = deadline.seconds < math.inf
                whole = steps or (math.inf if is_timed else _default_steps(landscape, name))
                of_time = fraction / (len(parts) - place)
                budget = Budget(np.ceil(fraction * whole), deadline, of_time, goal)
                ends.append(search(landscape, own, name, budget, key, is_warm=initial is not None))
            return np.concatenate(ends)

        if equalities:
            ends = _under_penalties(improve, ising, limits, starts, goal, deadline)
        else:
            ends = improve(ising, starts, 1)
        return _solution(labelled, ising, limits, ends, _ending(deadline, steps), goal)


def _under_penalties(
    improve: Callable[[Ising, Starts, float], Starts],
    ising: Ising,
    limits: Constraints,
    starts: Starts,
    target: float,
    deadline: Deadline,
) -> Starts:
    """Each restart's best state, under a penalty that rises while the lowest is infeasible."""
    (penalty, sure_penalty), best, stages = penalty_range(ising), starts, list(_STAGES)
    while stages:
        landscape = limits.added_to(ising, penalty)
        ends = improve(landscape, best, stages[0])
        is_feasible = limits.hold(ends)
        best = np.where((limits.hold(best) & ~is_feasible)[:, None], best, ends)
        if deadline.left <= 0 or (is_feasible & (ising.energy(ends) <= target)).any():
            break
        is_enough = is_feasible[landscape.energy(ends).argmin()] or penalty >= sure_penalty
        if is_enough or len(stages) < len(_STAGES):
            del stages[0]
        if not is_enough:
            penalty *= _PENALTY_GROWTH
    return best


def max_cut(graph: Any, *, key: Array, target: float | None = None, **options: Any) -> Solution:
    """The largest cut that `solve` finds. It takes the same options.

    Args:
        graph: a `Graph`, a matrix of edge weights, a networkx graph, a dict of weights such as
            {("a", "b"): 2}, or a dimod model whose couplings are the weights.
        target: stop once a cut is this large.
    """
    energy = None if target is None else -_as_target(target)
    return solve(as_graph(graph), key=key, target=energy, **options)


def _as_target(target: float | None) -> float:
    number = as_numbers("target", -math.inf if target is None else target)
    require(number.ndim == 0 and not np.isnan(number), f"target must be one number, not {target}.")
    return float(number)


def _rounding(ising: Ising) -> float:
    """By how much an energy may miss a target that it equals."""
    return 2.0**-48 * (abs(ising.weights).sum() + np.abs(ising.bias).sum() + abs(ising.offset))


def _default_restarts(ising: Ising, time_limit: float | None) -> int:
    devices, is_sparse = worker_devices(_ACCELERATOR_RESTARTS), fits_lanes(ising)
    if time_limit is None:
        return _RESTARTS if is_sparse else _DENSE_RESTARTS
    if devices[0].platform != "cpu":
        return _ACCELERATOR_RESTARTS
    return VECTOR * len(devices) if is_sparse else max(_DENSE_RESTARTS, len(devices))


def _default_steps(ising: Ising, method: str) -> int:
    if method == "graded" or not fits_lanes(ising):
        return cores.GRADED_STEPS if method == "graded" else cores.SWEEPS
    n_units = len(ising.bias)
    work = max(_WORK_EACH_UNIT * n_units, _LEAST_WORK)
    return min(work // (_VISIT * n_units + ising.weights.nnz), cores.SWEEPS)


def _starts(
    initial: Any, labelled: Labelled, restarts: int | None, default: int, key: Array
) -> Starts:
    labels, given = labelled.labels, None
    if isinstance(initial, Solution):
        initial = initial.by_label
    if hasattr(initial, "record"):  # dimod's SampleSet
        initial = list(initial.samples())
    by_label = [initial] if isinstance(initial, Mapping) else initial
    if isinstance(by_label, list) and by_label and isinstance(by_label[0], Mapping):
        missing = [label for state in by_label for label in labels if label not in state]
        require(not missing, f"initial has no value for {missing[:5]}. Give one for each variable.")
        initial = [[state[label] for label in labels] for state in by_label]
    if initial is not None:
        given = np.asarray(as_spins(initial, "initial"))
        require_units("initial", given.shape, len(labels))
        given = given.reshape(-1, len(labels))
        require(
            restarts is None or len(given) <= restarts,
            f"There are {len(given)} initial states for {restarts} restarts. Give no more.",
        )
        default = default if len(given) == 1 else len(given)
    shape = as_count("restarts", default if restarts is None else restarts, minimum=1), len(labels)
    require_memory(
        _BYTES_PER_UNIT * math.prod(shape), f"{shape[0]:,} restarts", "Use fewer.", on_host=True
    )
    if given is not None:
        return np.resize(given, shape)
    random = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    return 2 * random.integers(2, size=shape, dtype=np.int8) - 1


def _parts(method: str, starts: Starts) -> list[tuple[str, Starts]]:
    if method != "both":
        return [("graded" if method == "graded" else "stochastic", starts)]
    halves = zip(("stochastic", "graded"), np.array_split(starts, 2), strict=True)
    return [(name, half) for name, half in halves if len(half)]


def _ending(deadline: Deadline, steps: int | None) -> str:
    if deadline.is_interrupted:
        return "interrupted"
    is_timed = deadline.seconds < math.inf and (
        steps is None or deadline.left < 0.2 * deadline.seconds
    )
    return "time limit" if is_timed else "steps"


def _solution(
    labelled: Labelled,
    ising: Ising,
    limits: Constraints,
    ends: Starts,
    status: str,
    target: float = -math.inf,
) -> Solution:
    problem, spins, feasible = labelled.problem, ends.astype(np.int32), limits.hold(ends)
    is_in_bits = isinstance(problem, Qubo)
    energies = problem.value(ends) if isinstance(problem, Qubo) else ising.energy(ends)
    best = np.lexsort([energies, ~feasible])[0]
    return Solution(
        spins=spins[best].copy(),
        energy=energies[best].item(),
        restart_energies=energies,
        samples=(spins + 1) // 2 if is_in_bits else spins,
        restart_feasible=feasible,
        status="target" if feasible[best] and energies[best] <= target else status,
        feasible=bool(feasible[best]),
        labels=labelled.labels,
        is_in_bits=is_in_bits,
    )
