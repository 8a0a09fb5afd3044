"""Sharing work among the devices of the mesh that `jax.set_mesh` has set.

Explicit axes are made automatic on the way in, so the code inside is the same for both kinds.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import AxisType, PartitionSpec, get_abstract_mesh
from jaxtyping import Array

from hopjax.core.backend.pytrees import filter_jit

_may_share = jax.make_user_context(default_value=True)


def has_mesh() -> bool:
    """Whether there is a mesh, and no `shard_map` has yet divided the work."""
    mesh = get_abstract_mesh()
    return not (mesh.empty or mesh.manual_axes)


def may_share() -> bool:
    """Whether this work, or a `vmap` around it, may be shared among several devices."""
    return has_mesh() and _may_share.value and get_abstract_mesh().size > 1


def count_devices() -> int:
    """How many devices may share the work in hand."""
    return get_abstract_mesh().size if may_share() and _are_all_axes_free() else 1


@filter_jit
def _are_all_axes_free() -> bool:
    """A surrounding `vmap` over sharded arrays takes their axes. Only `shard_map` tells which."""
    free: list[str] = []
    probe = jax.shard_map(
        lambda: free.extend(get_abstract_mesh().manual_axes), in_specs=(), out_specs=None
    )
    with suppress(ValueError):  # if there is none
        jax.eval_shape(probe)
    return len(free) == len(get_abstract_mesh().axis_names)


def must_meet() -> bool:
    """Whether the devices are a CPU's. One that waits a minute for another aborts the process."""
    device = get_abstract_mesh().abstract_device
    return device is None or device.device_kind == "cpu"


def unshared() -> AbstractContextManager[Any]:
    """For tracing code that may later run on one device alone."""
    return _may_share(False) if has_mesh() else nullcontext()


@contextmanager
def without_mesh() -> Iterator[None]:
    """For host code that makes a mesh of its own, which JAX refuses under any other."""
    with ExitStack() as settings:
        if not get_abstract_mesh().empty:
            settings.enter_context(jax.default_device(jax.sharding.get_mesh().local_devices[0]))
            settings.enter_context(jax.set_mesh(None))
        yield


def off_the_mesh(tree: Any) -> Any:
    """Concrete arrays that were made under a mesh, as if they had been made under none."""

    def copy(array: Array) -> Array:
        if jax.typeof(array).sharding.mesh.empty:
            return array
        if not jnp.issubdtype(array.dtype, jax.dtypes.prng_key):
            return jax.device_put(np.asarray(array))
        with jax.set_mesh(array.sharding.mesh):  # type: ignore[attr-defined]
            words = jax.random.key_data(array)
        return jax.random.wrap_key_data(
            jax.device_put(np.asarray(words)), impl=jax.random.key_impl(array)
        )

    return _map_arrays(copy, tree)


def stray_mesh(arrays: list[Any], are_concrete: bool) -> Any:
    """The mesh on which one of these lies, if none is set."""
    if not get_abstract_mesh().empty:
        return None
    if not are_concrete:
        arrays = [jax.typeof(array) for array in arrays if isinstance(array, jax.Array)]
    for sharding in (getattr(array, "sharding", None) for array in arrays):
        if type(sharding) is jax.NamedSharding and not sharding.mesh.empty:
            return sharding.mesh
    return None


def layout_of(values: Any) -> PartitionSpec:
    """How an array is sharded along explicit axes."""
    is_typed = has_mesh() and isinstance(values, jax.Array)
    return jax.typeof(values).sharding.spec if is_typed else PartitionSpec()


def placed(tree: Any, layout: PartitionSpec = PartitionSpec()) -> Any:  # noqa: B008
    """Every array laid out in this way; by default, whole on each device."""
    if not has_mesh():
        return tree
    is_explicit = bool(get_abstract_mesh().explicit_axes)
    place = jax.sharding.reshard if is_explicit else lax.with_sharding_constraint
    return _map_arrays(lambda array: place(array, layout), tree)


def typed(tree: Any) -> Any:
    """Under explicit axes, a traced array that is on no mesh would get a gradient on another."""
    if not (has_mesh() and get_abstract_mesh().explicit_axes):
        return tree
    return _map_arrays(lambda array: placed(array, layout_of(array)), tree)


def by_rows(tree: Any) -> Any:
    """Every array with its first axis divided among the devices."""
    return _map_arrays(lambda array: placed(array, _rows_of(array)), tree)


def in_automatic_axes(function: Callable[[Any], Any], tree: Any, layouts: Any) -> Any:
    """`function(tree)`. Under explicit axes its result gets `layouts`, a prefix of it."""
    mesh = get_abstract_mesh()
    if not (has_mesh() and mesh.explicit_axes):
        return function(tree)
    automatic = mesh.update(axis_types=(AxisType.Auto,) * len(mesh.axis_names))
    with jax.sharding.use_abstract_mesh(automatic):
        result = function(_map_arrays(lambda a: jax.sharding.reshard(a, PartitionSpec()), tree))
    if result is None:
        return None
    return jax.tree.map(lambda layout, part: placed(part, layout), layouts, result)


def for_sharded_states[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that gives something for each state, and cannot type explicit axes."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        layouts = (tuple(layout_of(argument))[:-1] for argument in arguments)
        by_state = PartitionSpec(*next(filter(any, layouts), ()))
        return in_automatic_axes(lambda given: function(*given, **options), arguments, by_state)

    return cast(Function, call)


def on_each_device(function: Callable[..., Any], shares: Any, common: Any, like: Any = None) -> Any:
    """`function(share, common)`, where each device has its own rows of the arrays in `shares`.

    Its results are joined along their first axes. Those that are scalars in `like`, a tree of the
    same shape, must be equal on every device.
    """
    arrays, rest = eqx.partition(common, eqx.is_array)
    rows = PartitionSpec(get_abstract_mesh().axis_names)
    sharded = jax.shard_map(
        lambda share, arrays: function(share, eqx.combine(arrays, rest)),
        in_specs=(jax.tree.map(_rows_of, shares), PartitionSpec()),
        out_specs=rows if like is None else jax.tree.map(_rows_of, like),
        check_vma=False,  # which would refuse any loop whose carry starts as a constant
    )
    return sharded(shares, arrays)


def largest_on_any_device(tree: Any) -> Any:
    """Inside `on_each_device`. Every device waits here for all the others."""
    return lax.pmax(tree, get_abstract_mesh().axis_names)


def _rows_of(array: Array) -> PartitionSpec:
    return PartitionSpec(get_abstract_mesh().axis_names) if jnp.ndim(array) else PartitionSpec()


def _map_arrays(function: Callable[[Array], Array], tree: Any) -> Any:
    return jax.tree.map(lambda leaf: function(leaf) if isinstance(leaf, jax.Array) else leaf, tree)
