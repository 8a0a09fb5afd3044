"""How much memory there is, and refusing a job that cannot fit."""

import functools
from typing import Any

import jax

from hopjax.core.backend.host import host_memory


def count_bytes(tree: Any) -> int:
    """The size of the arrays, or abstract arrays, in `tree`."""
    leaves = [leaf for leaf in jax.tree.leaves(tree) if hasattr(leaf, "dtype")]
    return sum(leaf.size * leaf.dtype.itemsize for leaf in leaves)


def device_memory() -> int:
    """The bytes of memory that the default device has in all."""
    return _memory_of(jax.config.jax_default_device)


@functools.cache
def _memory_of(device: Any) -> int:
    if isinstance(device, str | None):
        device = jax.local_devices(backend=device)[0]
    return (device.memory_stats() or {}).get("bytes_limit") or host_memory()


def require_memory(n_bytes: float, what: str, cure: str, on_host: bool = False) -> None:
    """Refuse a job that cannot fit on the default device or the host, before any allocation."""
    available = host_memory() if on_host else device_memory()
    if n_bytes > available:
        raise MemoryError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB of memory, and there is "
            f"{available / 1e9:,.1f} GB. {cure}"
        )
