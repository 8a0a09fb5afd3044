"""Energies that the engine has at hand, for `hj.energy` to use inside an observer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
from jaxtyping import Array, Float

from hopjax.core.inputs.checks import is_concrete

Energies = Float[Array, "*batch"]


class _Known(NamedTuple):
    network: Any
    states: Any
    energies: Energies


_known: ContextVar[_Known | None] = ContextVar("known energies", default=None)


@contextmanager
def energies_known(network: Any, states: Any, energies: Energies) -> Iterator[None]:
    """A block in which this very network has these energies in these very states."""
    token = _known.set(_Known(network, states, energies))
    try:
        yield
    finally:
        _known.reset(token)


def known_or(compute: Callable[[], Energies], network: Any, states: Any) -> Energies:
    """The known energies if they are the ones asked for, else `compute()`."""
    known = _known.get()
    if known is None or known.network is not network or known.states is not states:
        return compute()
    return known.energies if is_concrete(network) else _with_slope_of(known.energies, compute())


@jax.custom_jvp
def _with_slope_of(known: Energies, computed: Energies) -> Energies:
    """Unless a derivative is taken, the compiler drops the work on `computed`."""
    return known


_with_slope_of.defjvps(None, lambda slope, *_: slope)
