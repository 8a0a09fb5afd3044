"""Handing PyTrees to the compiler, and changing their fields."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import equinox as eqx
import jax

Module = TypeVar("Module", bound=eqx.Module)


def opaque(tree: Any) -> Any:
    """`tree` with its values hidden from the compiler.

    XLA works out whatever follows from arrays that `jit` closed over, in a slow interpreter.
    """
    barrier = jax.lax.optimization_barrier
    return jax.tree.map(lambda leaf: barrier(leaf) if eqx.is_array(leaf) else leaf, tree)


def quick_jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """`eqx.filter_jit` for a function that returns only arrays, at a third of the cost a call."""

    @partial(jax.jit, static_argnums=(1, 2))
    def compiled(arrays: list[Any], others: tuple[Any, ...], tree: Any) -> Any:
        pairs = zip(arrays, others, strict=True)
        return function(*tree.unflatten(other if a is None else a for a, (_, other) in pairs))

    def call(*arguments: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        arrays = [leaf if eqx.is_array(leaf) else None for leaf in leaves]
        pairs = zip(arrays, leaves, strict=True)
        others = tuple((type(leaf), leaf) if a is None else (None, None) for a, leaf in pairs)
        return compiled(arrays, others, tree)

    return call


def with_fields(module: Module, **values: Any) -> Module:
    """A copy with some fields changed. The constructor, and so its checks, is not run again."""
    changed = copy.copy(module)
    for name, value in values.items():
        object.__setattr__(changed, name, value)
    return changed
