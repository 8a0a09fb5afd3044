"""What the solvers share: workers for their restarts, and slices short enough to watch a clock."""

import time
from collections.abc import Callable
from typing import Any

import jax

from hopjax.core.backend.parallel import count_workers, devices_in_use

_SLICE_SECONDS = 0.05
_GROWTH = 16  # the most by which a slice outgrows the one before


def worker_devices(n_parts: int) -> list[Any]:
    """A CPU once for each core; or each device of the mesh. There are at most `n_parts`."""
    first, *others = (one for one in devices_in_use() if one.process_index == jax.process_index())
    has_mesh = not jax.sharding.get_abstract_mesh().empty
    return [first, *others][:n_parts] if has_mesh else [first] * count_workers(first, n_parts)


class Pace:
    """One worker's steps a second, and the `length` of its next slice."""

    def __init__(self) -> None:
        self.rate, self.length = 1.0, 1

    def timed[Output](
        self, length: int, take_slice: Callable[..., Output], *arguments: Any
    ) -> Output:
        """`take_slice(*arguments)`, which takes so many steps."""
        began = time.perf_counter()
        output = jax.block_until_ready(take_slice(*arguments))
        self.rate = length / (time.perf_counter() - began)
        self.length = max(1, int(min(_SLICE_SECONDS * self.rate, _GROWTH * self.length)))
        return output
