"""Keeping compiled programs from one run of a command to the next."""

import warnings

import jax
from platformdirs import user_cache_path

_MOST_BYTES = 2**28  # past this, the programs used longest ago are deleted


def keep_compiled_programs() -> None:
    """Turn on JAX's compilation cache in the user's cache folder, unless it has a folder."""
    if jax.config.jax_compilation_cache_dir is not None:
        return
    jax.config.update("jax_compilation_cache_dir", str(user_cache_path("hopjax") / "jax"))
    jax.config.update("jax_compilation_cache_max_size", _MOST_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # A folder that cannot be written, or a damaged entry, only means compiling as usual.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
