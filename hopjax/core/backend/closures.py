"""Python functions as PyTrees, so that what they close over becomes data."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var, subjaxprs
from jax.extend.linear_util import WrappedFun
from jaxtyping import Array

from hopjax.core.backend.mesh import unshared
from hopjax.core.backend.programs import evaluate, on_this_mesh
from hopjax.core.backend.pytrees import opaque
from hopjax.core.backend.sharding import varying


@dataclass(frozen=True)
class _Program:
    """A traced function that equals any other with the same operations."""

    jaxpr: Jaxpr = field(compare=False, repr=False)
    outputs: Any
    meshes: frozenset[Any]  # that it was traced under, or that its captures lie on
    operations: Hashable = field(repr=False)


class Closure(eqx.Module):
    """A function traced on example arguments, with the arrays and numbers it uses as leaves.

    `jit` knows functions by identity: it would compile each new lambda again, and would miss
    that a global used by an old one has changed. A `Closure` has neither fault.
    """

    captured: list[Array]
    numbers: list[Any]
    program: _Program = eqx.field(static=True)

    def __init__(self, function: Callable[..., Any], *examples: Any) -> None:
        examples = varying(examples)
        # The new lambda keeps JAX's own cache from handing back stale captures.
        trace = jax.make_jaxpr(lambda *args: function(*args), return_shape=True)
        with unshared():
            traced, shapes = trace(*examples)
        jaxpr, self.numbers = _lift_numbers(traced.jaxpr)
        self.captured = list(traced.consts)
        meshes = [jax.typeof(array).sharding.mesh for array in self.captured]
        meshes = [mesh for mesh in (*meshes, jax.sharding.get_abstract_mesh()) if not mesh.empty]
        outputs = jax.tree.structure(shapes)
        self.program = _Program(jaxpr, outputs, frozenset(meshes), _describe(jaxpr))

    @property
    def outputs(self) -> Any:
        """The shapes and dtypes of what a call returns."""
        return self.program.outputs.unflatten(value.aval for value in self.program.jaxpr.outvars)

    def operations(self) -> Iterator[JaxprEqn]:
        """Every operation, those inside loops and calls too."""
        programs = [self.program.jaxpr]
        while programs:
            jaxpr = programs.pop()
            programs += subjaxprs(jaxpr)
            yield from jaxpr.eqns

    def constants(self) -> Iterator[Any]:
        """Every array and number that it uses, those inside jitted helpers too."""
        yield from (*self.captured, *self.numbers)
        for step in self.operations():
            yield from (value.val for value in step.invars if isinstance(value, Literal))
            for setting in jax.tree.leaves(step.params):
                yield from getattr(setting, "consts", ())

    def needs(self, place: int) -> bool:
        """Whether any result or effect depends on the array at this place among its arguments."""
        jaxpr = self.program.jaxpr
        needed: set[Any] = set(jaxpr.outvars)
        for step in reversed(jaxpr.eqns):
            if step.effects or not needed.isdisjoint(step.outvars):
                needed.update(step.invars)
        return jaxpr.invars[len(self.captured) + place] in needed

    def __call__(self, *args: Any) -> Any:
        # XLA divides by a known number through its reciprocal. A linear schedule would then
        # end at ±1e-7 and not at zero.
        inputs = *self.captured, *jax.tree.leaves(varying(args)), *opaque(self.numbers)
        if self.program.meshes <= {jax.sharding.get_abstract_mesh()}:
            outputs = jax.core.eval_jaxpr(self.program.jaxpr, [], *inputs)
        else:
            outputs = evaluate(self.program.jaxpr, inputs, on_this_mesh)
        return self.program.outputs.unflatten(outputs)


def _lift_numbers(jaxpr: Jaxpr) -> tuple[Jaxpr, list[Any]]:
    """A program whose inputs are the captures, the arguments and then its literal numbers."""
    inputs, numbers = [*jaxpr.constvars, *jaxpr.invars], []

    def lift(operand: Any) -> Var:
        if not isinstance(operand, Literal):
            return operand
        kind: Any = operand.aval
        numbers.append(np.asarray(operand.val, kind.dtype))
        inputs.append(Var(kind))
        return inputs[-1]

    steps = [step.replace(invars=list(map(lift, step.invars))) for step in jaxpr.eqns]
    outputs = list(map(lift, jaxpr.outvars))
    return Jaxpr([], inputs, outputs, steps, jaxpr.effects, jaxpr.debug_info), numbers


def _describe(jaxpr: Jaxpr, with_rules: bool = True) -> Hashable:
    serials: dict[Any, int] = {}

    def name(variable: Any) -> Hashable:
        if isinstance(variable, Literal):
            return np.asarray(variable.val).tobytes(), variable.aval
        return serials.setdefault(variable, len(serials)), variable.aval

    def describe_step(step: JaxprEqn) -> Hashable:
        # JAX hands back the same program for a jitted function, but a new one for each loop.
        known = step.primitive.name == "jit"
        settings: list[Hashable] = [
            (name, value if known else _describe_setting(value, with_rules))
            for name, value in step.params.items()
            if name != "computation"  # the Python function of a reduction, beside its program
        ]
        if with_rules and step.primitive.name in ("custom_jvp_call", "custom_vjp_call"):
            settings.append(_describe_derivative(step))
        return step.primitive, *settings, *map(name, [*step.invars, *step.outvars])

    inputs = tuple(map(name, [*jaxpr.constvars, *jaxpr.invars]))
    return inputs, tuple(map(describe_step, jaxpr.eqns)), tuple(map(name, jaxpr.outvars))


def _describe_derivative(step: JaxprEqn) -> Hashable:
    """The program of a custom derivative. Two rules from one line of source may differ."""
    inputs: list[Any] = [Var(operand.aval) for operand in step.invars]
    alone = Jaxpr(
        [],
        inputs,
        step.outvars,
        [step.replace(invars=inputs)],
        step.effects,
        step.params["call_jaxpr"].jaxpr.debug_info.with_unknown_names(),
    )

    def function(*arguments: Any) -> Any:
        return jax.core.eval_jaxpr(alone, [], *arguments)

    def derivative(*arguments: Any) -> Any:
        if step.primitive.name == "custom_jvp_call":
            return eqx.filter_jvp(function, arguments, eqx.filter(arguments, eqx.is_inexact_array))
        outputs, pull_back = jax.vjp(function, *arguments)
        return pull_back(outputs)

    try:
        traced = jax.make_jaxpr(derivative)(*(variable.aval for variable in inputs))
        constants = tuple(np.asarray(constant).tobytes() for constant in traced.consts)
    except Exception:  # a rule that cannot be written down equals no other
        return object()
    return _describe(traced.jaxpr, with_rules=False), constants


def _describe_setting(value: Any, with_rules: bool) -> Hashable:
    if type(value) is tuple:
        return tuple(_describe_setting(item, with_rules) for item in value)
    if isinstance(value, Jaxpr | ClosedJaxpr) and not getattr(value, "consts", ()):
        return _describe(value.jaxpr if isinstance(value, ClosedJaxpr) else value, with_rules)
    if isinstance(value, WrappedFun):  # a custom derivative, as in jax.nn.relu
        return value.debug_info.func_src_info
    return value
