"""Measures of one network on its patterns. All work under `jit` and `vmap`, and so in a sweep.

Each makes one cue from each pattern, and scores a state by its centred overlap with that pattern.
A cue whose run is invalid makes its measure NaN.
"""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Int8

from hopjax.core.backend.orders import shuffle_rows
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.backend.ratios import divide, mean_score
from hopjax.core.backend.sharding import varying
from hopjax.core.driver import recall, run
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_numbers, as_one_key, as_scalar, require
from hopjax.core.inputs.schedules import with_traced_schedules
from hopjax.core.inputs.spins import as_patterns
from hopjax.core.network import Network
from hopjax.core.networks.stability import Encoding
from hopjax.core.result import Result, Status
from hopjax.measure.scores import centred_overlap
from hopjax.patterns import flip

Spins = Int8[Array, "*batch patterns units"]
Scores = Float[Array, "*batch patterns"]


class Examination(eqx.Module):
    """A network, and the patterns against which its states are scored."""

    network: Network
    patterns: Int8[Array, "patterns units"]
    encoding: Encoding
    dynamics: Dynamics | None
    overlap: Callable[[Spins, Spins], Scores]

    def __init__(
        self,
        network: Network,
        patterns: ArrayLike,
        dynamics: Dynamics | None,
        overlap: Callable[[Spins, Spins], Scores] = centred_overlap,
    ) -> None:
        self.network, self.patterns = network, as_patterns(patterns)
        self.encoding, self.overlap = Encoding(network, patterns), overlap
        is_given = isinstance(dynamics, Dynamics)
        self.dynamics = with_traced_schedules(dynamics) if is_given else dynamics  # type: ignore[type-var]

    def noisy_cues(self, noise: ArrayLike, key: Array) -> tuple[Spins, Array]:
        """A cue for each pattern, and a fresh key."""
        flip_key, key = jax.random.split(as_one_key(key))
        return flip(flip_key, self.patterns, as_scalar("noise", noise, 0, 1)), key

    def scores(self, states: Array) -> Scores:
        """Of each state against its own pattern."""
        return self.overlap(self.encoding.spins(states), self.patterns)

    def final_scores(self, cues: Spins, key: Array, max_steps: int) -> Scores:
        """Of the states in which recall ends."""
        states = self.encoding.states(cues)
        result = recall(self.network, states, self.dynamics, key=key, max_steps=max_steps)
        return jnp.where(_is_invalid(result), jnp.nan, self.scores(result.state))


def final_overlaps(
    network: Network,
    patterns: ArrayLike,
    noise: ArrayLike = 0.0,
    *,
    key: Array,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, "patterns"]:
    """Each pattern's centred overlap after recall, with cue units flipped at rate `noise`.

    Args:
        patterns: shape (patterns, units). Each gives one cue.
        key: draws the noise and the order of updates.
        dynamics, max_steps: as in `hj.recall`.
    """
    examination = Examination(network, patterns, dynamics)
    return examination.final_scores(*examination.noisy_cues(noise, key), max_steps)


def recall_rate(
    network: Network,
    patterns: ArrayLike,
    noise: ArrayLike,
    *,
    key: Array,
    threshold: ArrayLike = 1.0,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, ""]:
    """The fraction of noisy cues whose centred overlap ends at `threshold` or more; 1 is exact.

    Other arguments are those of `final_overlaps`.

    Example::

        hj.measure.recall_rate(hj.classic.hebbian(patterns), patterns, 0.2, key=key)
    """
    ends = final_overlaps(network, patterns, noise, key=key, dynamics=dynamics, max_steps=max_steps)
    return fraction_reaching(ends, threshold)


def retrieval_map(
    network: Network,
    patterns: ArrayLike,
    initial_overlaps: ArrayLike,
    *,
    key: Array,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, "*overlaps"]:
    """The mean final centred overlap from cues at each initial overlap, met to the nearest unit.

    A cue at the overlap m has N (1 − m)/2 units flipped. Other arguments are those of
    `final_overlaps`.
    """
    examination = Examination(network, patterns, dynamics)
    rows, starts = examination.patterns, as_numbers("initial_overlaps", initial_overlaps)
    require(abs(starts) <= 1, "initial_overlaps must lie from -1 to 1.")
    flip_key, key = jax.random.split(as_one_key(key))
    counts = jnp.round((1 - jnp.asarray(starts, float)) * (rows.shape[1] / 2))
    cues = jax.vmap(lambda count: flip(flip_key, rows, count=count))(counts.ravel())
    return mean_score(examination.final_scores(cues, key, max_steps)).reshape(counts.shape)


def basin_radius(
    network: Network,
    patterns: ArrayLike,
    *,
    key: Array,
    threshold: ArrayLike = 0.9,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, ""]:
    """The mean fraction of units, up to ½, that can flip before recall ends below `threshold`.

    Each pattern's units flip in one random order, and bisection finds the edge along that path.

    Other arguments are those of `final_overlaps`.
    """
    examination = Examination(network, patterns, dynamics)
    level = as_scalar("threshold", threshold, -1, 1)
    return _basin_radius(examination, as_one_key(key), level, max_steps)


def overlap_over_time(
    network: Network,
    patterns: ArrayLike,
    noise: ArrayLike,
    *,
    key: Array,
    steps: int,
    dynamics: Dynamics | None = None,
) -> Float[Array, "steps+1"]:
    """The mean centred overlap of noisy cues, at the start and after each step.

    Args:
        noise: the probability that a unit of a cue is flipped.
        steps, dynamics: as in `hj.run`.
    """
    examination = Examination(network, patterns, dynamics)
    cues, key = examination.noisy_cues(noise, key)
    states = examination.encoding.states(cues)

    def observe(states: Array) -> Array:
        return mean_score(examination.scores(states))

    result = run(network, states, dynamics, steps=steps, key=key, observe=observe)
    course = jnp.append(observe(states), result.trace)
    return jnp.where(_is_invalid(result).any(), jnp.nan, course)


def fraction_reaching(scores: Float[Array, "cues"], threshold: ArrayLike) -> Float[Array, ""]:
    """The fraction of scores at `threshold` or above, or NaN if any is NaN."""
    level = as_scalar("threshold", threshold, -1, 1)
    fraction = divide((scores >= level).sum(), len(scores))
    return jnp.where(jnp.isnan(scores - level).any(), jnp.nan, fraction)


class _Bracket(eqx.Module):
    """For each pattern, numbers of flips from which recall returns, and from which it strays."""

    returns: Int[Array, "patterns"]
    strays: Int[Array, "patterns"]
    invalid: Bool[Array, ""]


@filter_jit
def _basin_radius(
    examination: Examination, key: Array, threshold: Array, max_steps: int
) -> Float[Array, ""]:
    flip_key, key = jax.random.split(key)
    rows = examination.patterns
    n_patterns, n_units = rows.shape
    turns = shuffle_rows(flip_key, rows.shape)

    def halve(_: Array, bracket: _Bracket) -> _Bracket:
        middle = jnp.maximum((bracket.returns + bracket.strays) // 2, 0)
        cues = jnp.where(turns < middle[:, None], -rows, rows)
        scores = examination.final_scores(cues, key, max_steps)
        back = scores >= threshold
        return _Bracket(
            jnp.where(back, middle, bracket.returns),
            jnp.where(back, bracket.strays, middle),
            bracket.invalid | jnp.isnan(scores).any(),
        )

    too_many = n_units // 2 + 1
    edges = (jnp.full(n_patterns, edge, jnp.int32) for edge in (-1, too_many))
    start = _Bracket(next(edges), next(edges), jnp.isnan(threshold))
    end = lax.fori_loop(0, too_many.bit_length(), halve, varying(start))
    radius = mean_score(divide(jnp.maximum(end.returns, 0), n_units))
    return jnp.where(end.invalid, jnp.nan, radius)


def _is_invalid(result: Result) -> Bool[Array, "*batch"]:
    return result.status == Status.INVALID.value
