"""Running a traced program one operation at a time, so that some can be replaced."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

Rule = Callable[[JaxprEqn, list[Any]], Sequence[Any]]

COMPOSITE = "call_hi_primitive"  # how JAX traces `jnp.frexp` and a few others

_PLACEMENTS = ("reshard", "sharding_constraint")


def evaluate(program: Any, arguments: Sequence[Any], apply: Rule) -> list[Any]:
    """The outputs of a jaxpr, where `apply(operation, operands)` gives those of each operation."""
    jaxpr, constants = getattr(program, "jaxpr", program), getattr(program, "consts", ())
    inputs = zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True)
    values = dict(inputs)

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, Literal) else values[variable]

    for operation in jaxpr.eqns:
        results = apply(operation, list(map(read, operation.invars)))
        values.update(zip(operation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def as_written(operation: JaxprEqn, operands: list[Any], **settings: Any) -> Sequence[Any]:
    """The operation itself, with any of its settings replaced."""
    primitive = operation.primitive
    results = primitive.bind(*operands, **primitive.get_bind_params(operation.params | settings))
    return results if primitive.multiple_results else [results]


def expanded(operation: JaxprEqn, operands: list[Any], apply: Rule) -> Sequence[Any]:
    """A `COMPOSITE` operation, by applying a rule to each of its parts."""
    composite = operation.params["_prim"]

    def parts(*operands: Any) -> list[Any]:
        return jax.tree.leaves(composite.expand(*composite.in_tree.unflatten(operands)))

    return evaluate(jax.make_jaxpr(parts)(*operands), operands, apply)


def on_this_mesh(operation: JaxprEqn, operands: list[Any]) -> Sequence[Any]:
    """The operation without the mesh that it was traced under. JAX refuses it under any other."""
    name, settings = operation.primitive.name, operation.params
    if name in _PLACEMENTS:
        return operands
    if name == COMPOSITE:
        return expanded(operation, operands, on_this_mesh)
    if name == "jit":
        return jax.jit(_function(settings["jaxpr"]))(*operands)
    if name in ("checkpoint", "remat2"):
        return jax.checkpoint(_function(settings["jaxpr"]))(*operands)
    moved = {key: _moved(value) for key, value in settings.items() if key != "update_jaxpr"}
    return as_written(operation, operands, **moved)


def _function(program: Any) -> Callable[..., list[Any]]:
    return lambda *arguments: evaluate(program, arguments, on_this_mesh)


def _moved(setting: Any) -> Any:
    if type(setting) is tuple:
        return tuple(map(_moved, setting))
    if isinstance(setting, jax.NamedSharding):
        return None
    if not isinstance(setting, ClosedJaxpr):
        return setting
    mesh = jax.sharding.get_abstract_mesh()
    place = None if mesh.empty else jax.NamedSharding(mesh, jax.P())
    kinds = [
        jax.ShapeDtypeStruct(kind.shape, kind.dtype, weak_type=kind.weak_type, sharding=place)
        for kind in setting.in_avals
    ]
    return jax.make_jaxpr(_function(setting))(*kinds)
