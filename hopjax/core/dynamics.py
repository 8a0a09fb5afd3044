"""The contract of a dynamics: it says how states move in one step, and when they may stop."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, Num

from hopjax.core.backend.arithmetic import row_sums
from hopjax.core.backend.keys import Keys
from hopjax.core.network import Network
from hopjax.core.rest import Drift

NEVER = 2**31 - 1

Flags = Bool[Array, "cues"]


class Carry(NamedTuple):
    """What one step hands to the next.

    Attributes:
        states: one a row.
        cache: the dynamics' memory, as any PyTree of arrays. An array whose shape follows the
            number of cues belongs to them, along whichever axis; any other is shared by all.
    """

    states: Num[Array, "cues units"]
    cache: Any = None


class Outlook(NamedTuple):
    """What `recall` may conclude from the states and the memory that it sees."""

    steady_from: Any = 0  # from this step on, a cue that does not move never will
    repeats: Any = True  # whether from then on a cue that comes back is on a cycle
    valid: Any = True  # False if traced settings are ones that would have raised

    def delayed(self, step: Any) -> "Outlook":
        """Steady no sooner than `step`."""
        return self._replace(steady_from=jnp.maximum(self.steady_from, step).astype(jnp.int32))


class Dynamics(eqx.Module):
    """A subclass gives `step`, and `init` if it has a memory.

    With `stops_early = True` it promises that a step depends on the carry alone, and not on the
    index or the key. `recall` then stops a cue once its state and its memory both rest or repeat.
    """

    stops_early: ClassVar[bool] = False
    moves_spins: ClassVar[bool] = False  # whether it is only for ±1 units

    def init(self, network: Network, states: Num[Array, "cues units"]) -> Carry:
        """The carry before the first step."""
        return Carry(states)

    @abstractmethod
    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        """Take step number `index`. `key` is new for this step: one key, one a cue, or None.

        `network.fields` includes the call's `input`.
        """

    # Stopping.

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        """The general form of `stops_early`, for settings that change before step `steps`."""
        return Outlook() if self.stops_early else Outlook(steady_from=NEVER, repeats=False)

    def moved(self, before: Num[Array, "cues units"], after: Num[Array, "cues units"]) -> Flags:
        """Which states changed. Unless this is overridden, real ones are judged by `drift`."""
        return row_sums(after != before)

    def unsettled(self, network: Network, carry: Carry) -> Flags:
        """If a step may pass units over: which cues are not at rest, even if it leaves them."""
        return jnp.zeros(len(carry.states), bool)

    def drift(self, network: Network, before: Carry, after: Carry, index: Int[Array, ""]) -> Drift:
        """How far real-valued units are moving. By default only rounding counts as rest."""
        return Drift(after.states - before.states)

    # Checks.

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> "Dynamics":
        """Check the settings against a call, and fit them to its states laid out one a row."""
        return self

    def failed(self, carry: Carry) -> Flags:
        """Which cues have met a value that is not finite. It is asked at the end."""
        return ~jnp.isfinite(carry.states).all(axis=1)
