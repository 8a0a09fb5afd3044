"""A user's trial function, traced for one combination of static values."""

import hashlib
import pickle
import random
import re
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hopjax.core.backend.closures import Closure
from hopjax.core.backend.mesh import off_the_mesh
from hopjax.core.inputs.checks import TracedCountError, require
from hopjax.ensemble.grid import Point

Trial = Callable[..., Mapping[str, Any]]
Examples = dict[str, np.ndarray]  # a value of each traced parameter


def trace_trial(trial: Trial, key: Array, static: Point, examples: Examples) -> Closure:
    """The trial as a function of a key and a dict of the traced values."""

    def attempt(*fixed: str) -> Closure:
        constants = static | {name: examples[name].item() for name in fixed}
        traced = {name: value for name, value in examples.items() if name not in fixed}
        return Closure(
            lambda key, point: _as_outputs(trial(key, **point, **constants)), key, traced
        )

    def works_with(*fixed: str) -> bool:
        try:
            attempt(*fixed)
        except Exception:
            return False
        return True

    try:
        first = attempt()
        generators = _global_generators()  # only now, since an import in the trial may move them
        second = attempt()
    except Exception as error:
        # JAX reports a traced shape in several ways, so ask whether fixed values would do.
        if isinstance(error, TracedCountError):
            raise
        if examples and works_with(*examples):
            needed = [name for name in examples if not works_with(*set(examples) - {name})]
            raise TypeError(
                f"The trial uses {needed or list(examples)} as a shape or a Python value, but grid "
                f"values are traced. Pass static={[*static, *(needed or examples)]}, which "
                "compiles once for each value."
            ) from error
        if isinstance(error, jax.errors.TracerArrayConversionError):
            raise TypeError(
                "The trial is compiled, so it must use jax.numpy, not NumPy."
            ) from error
        error.add_note(f"The trial raised this{f' at {static}' if static else ''}.")
        raise
    require(
        _global_generators() == generators and _digest(first) == _digest(second),
        "The trial draws random numbers outside JAX, as with np.random. It is traced once, so "
        "every trial would get the same ones. Draw them from its key, with jax.random.",
    )
    if not first.program.meshes:
        return first
    # It closes over arrays on a mesh. It must be the same trial on any devices.
    return Closure(off_the_mesh(first).__call__, key, examples)


def _global_generators() -> Any:
    """Their states. A draw may come out the same twice, but it always moves its generator."""
    return pickle.dumps(np.random.get_state(legacy=False)), random.getstate()


def fingerprint(traced: Closure, key: Array, examples: Examples) -> str:
    """A digest of all that the trial computes: its operations, and every number that it uses."""
    program = jax.jit(Closure.__call__, keep_unused=True).trace(traced, key, examples)
    text = program.lower(lowering_platforms=("cpu",)).as_text()
    # Helpers are numbered, so that renaming one changes nothing.
    helpers = {name: f"@{i}" for i, name in enumerate(re.findall(r"private (@\S+?)\(", text))}
    text = re.sub(r"@\S+?(?=\()", lambda name: helpers.get(name[0], name[0]), text)
    return _digest(traced, text)  # the text leaves out large constants


def _digest(traced: Closure, text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for leaf in traced.constants():
        is_key = jnp.issubdtype(getattr(leaf, "dtype", float), jax.dtypes.prng_key)
        digest.update(np.asarray(jax.random.key_data(leaf) if is_key else leaf).tobytes())
    return digest.hexdigest()


def _as_outputs(outputs: Any) -> dict[str, Array]:
    advice = 'A trial must return a dict of arrays, such as {"overlap": overlap}'
    require(isinstance(outputs, Mapping) and len(outputs) > 0, f"{advice}, not {outputs!r:.60}.")
    arrays = {}
    for name, value in outputs.items():
        require(isinstance(name, str) and name and "/" not in name, f"{advice}; rename {name!r}.")
        try:
            array = jnp.asarray(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{advice}, but {name!r} is a {type(value).__name__}.") from error
        # Result files have no half-precision types.
        arrays[name] = array.astype(float) if array.dtype in (jnp.bfloat16, jnp.float16) else array
    return arrays
