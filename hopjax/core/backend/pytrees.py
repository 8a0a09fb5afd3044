"""Handing PyTrees to the compiler, and changing their fields."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import equinox as eqx
import jax

_MOST_PROGRAMS = 48


def opaque(tree: Any) -> Any:
    """`tree` with its values hidden from the compiler.

    XLA works out whatever follows from arrays that `jit` closed over, in a slow interpreter.
    """
    barrier = jax.lax.optimization_barrier
    return jax.tree.map(lambda leaf: barrier(leaf) if eqx.is_array(leaf) else leaf, tree)


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Frame:
    """What is left of a PyTree without its arrays."""

    structure: Any
    others: tuple[tuple[type, Any] | None, ...]  # with their types, since 1 == 1.0 == True

    def fill(self, arrays: Iterable[Any]) -> Any:
        remaining = iter(arrays)
        leaves = (next(remaining) if other is None else other[1] for other in self.others)
        return self.structure.unflatten(leaves)


def _split(tree: Any) -> tuple[_Frame, list[Any]]:
    leaves, structure = jax.tree.flatten(tree)
    others = tuple(None if eqx.is_array(leaf) else (type(leaf), leaf) for leaf in leaves)
    arrays = [leaf for leaf, other in zip(leaves, others, strict=True) if other is None]
    return _Frame(structure, others), arrays


class filter_jit:
    """`eqx.filter_jit` at a third of the cost a call, keeping only the programs used last.

    Each program holds up to 200 memory maps, and a process dies at 65,530. JAX keeps thousands.
    With `donate_first`, results may take over the memory of the first argument, all arrays.
    """

    def __init__(
        self, function: Callable[..., Any], donate_first: bool = False, **options: Any
    ) -> None:
        @lru_cache(_MOST_PROGRAMS)
        def jitted(frame: _Frame, shapes: Any) -> Any:
            def program(*arrays: Any) -> tuple[_Frame, list[Any]]:
                return _split(function(*frame.fill(arrays)))

            program.__name__ = function.__name__
            n_donated = frame.structure.children()[0].num_leaves if donate_first else 0
            return jax.jit(program, donate_argnums=tuple(range(n_donated)), **options), {}

        self._jitted = jitted

    def __call__(self, *arguments: Any) -> Any:
        (jitted, _), arrays = self._program(arguments)
        frame, results = jitted(*arrays)
        return frame.fill(results)

    def compile(self, *arguments: Any) -> Callable[..., Any]:
        """The program for arguments like these, which any thread may then call."""
        (jitted, executables), arrays = self._program(arguments)
        # Asking JAX for an executable that it has already takes a millisecond.
        kinds = _settings_in_force(), *map(_kind_of, arrays)
        if kinds not in executables:
            executables[kinds] = jitted.lower(*arrays).compile()
        compiled, x64 = executables[kinds], jax.config.read("jax_enable_x64")

        def call(*arguments: Any) -> Any:
            with jax.enable_x64(x64):  # settings are local to a thread, and a call reads this one
                frame, results = compiled(*_split(arguments)[1])
            return frame.fill(results)

        return call

    def _program(self, arguments: tuple[Any, ...]) -> tuple[Any, list[Any]]:
        frame, arrays = _split(arguments)
        return self._jitted(frame, tuple(array.shape for array in arrays)), arrays


@jax.jit
def _settings_in_force() -> _Frame:
    """An object that is new whenever `jit` would trace anew, as under other JAX settings."""
    return _Frame(object(), ())


def _kind_of(array: Any) -> tuple[Any, ...]:
    return array.dtype, getattr(array, "weak_type", False), getattr(array, "sharding", None)


def with_fields[Module: eqx.Module](module: Module, **values: Any) -> Module:
    """A copy with some fields changed. The constructor, and so its checks, is not run again."""
    changed = copy.copy(module)
    for name, value in values.items():
        object.__setattr__(changed, name, value)
    return changed
