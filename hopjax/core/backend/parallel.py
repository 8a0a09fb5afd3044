"""The one way in which work is spread over the cores of a CPU.

Kernels in one program share their scratch memory, so XLA would run them in turn. Each worker
therefore runs the program on a Python thread of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import jax

from hopjax.core.backend.host import n_cores
from hopjax.core.backend.pytrees import filter_jit


def devices_in_use() -> list[Any]:
    """Those of the mesh if one is set, else the default device if one is set, else all."""
    if not jax.sharding.get_abstract_mesh().empty:
        return list(jax.sharding.get_mesh().devices.flat)
    chosen = jax.config.jax_default_device
    return jax.devices(chosen) if isinstance(chosen, str | None) else [chosen]


def count_workers(device: Any, n_parts: int) -> int:
    """How many workers should share work that may be cut into so many parts."""
    has_mesh = not jax.sharding.get_abstract_mesh().empty  # which other threads would not see
    return max(1, min(n_cores(), n_parts)) if device.platform == "cpu" and not has_mesh else 1


@contextmanager
def threads(count: int) -> Iterator[Callable[..., list[Any]]]:
    """A `map` over `count` items that takes them all at once, the first on this thread."""
    pool = ThreadPoolExecutor(max(1, count - 1))

    def map_at_once(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        others = [pool.submit(function, item) for item in items[1:]]
        return [function(items[0]), *(other.result() for other in others)]

    try:
        yield map_at_once
    finally:
        pool.shutdown(wait=False)  # Ctrl-C need not wait for the work in hand


def side_by_side(jitted: filter_jit, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """`jitted(*arguments)` for each of `calls`, all of one shape, at the same time."""
    program = jitted if len(calls) == 1 else jitted.compile(*calls[0])
    with threads(len(calls)) as map_at_once:
        return map_at_once(lambda arguments: jax.block_until_ready(program(*arguments)), calls)
