"""The names under which classes are saved."""

from collections.abc import Callable
from typing import Any

from hopjax.core.inputs.checks import require

CLASSES: dict[str, Any] = {}


def register[Class: type](name: str) -> Callable[[Class], Class]:
    """A class decorator that lets `save` and `load` handle a network, or a module inside one.

    Args:
        name: what saved files call the class. It must be unique, and must never change.
    """

    def remember(cls: Class) -> Class:
        # The same class may be defined again, as when a notebook cell is run twice.
        known = CLASSES.get(name, cls)
        require(
            (known.__module__, known.__qualname__) == (cls.__module__, cls.__qualname__),
            f"The name {name!r} belongs to {known.__qualname__}. Choose another.",
        )
        CLASSES[name] = cls
        return cls

    return remember
