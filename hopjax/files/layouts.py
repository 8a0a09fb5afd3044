"""Choosing among the layouts that a file may have. Where they disagree, the caller is asked."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from hopjax.core.inputs.checks import as_choice
from hopjax.files.atomic import PathLike

HEADER = "+header"  # after a layout's name: the first row of numbers is not data


class Reading[T](NamedTuple):
    """What a file holds, and in words how it was understood."""

    value: T
    description: str


class MisfitError(ValueError):
    """A file fails the test of a layout. With no message, it is not even close."""


def require_fit(condition: Any, reason: str = "") -> None:
    """Pass on to the other layouts unless `condition` holds."""
    if not condition:
        raise MisfitError(reason)


def option(name: str, *values: Any) -> str:
    """An option as it is written in Python and on the command line."""
    if not values:
        return f"{name}= (--{name})"
    in_python = repr(values if len(values) > 1 else values[0])
    return f"{name}={in_python} (--{name} {' '.join(map(str, values))})"


def base_layout(layout: str | None, known: Collection[str]) -> str | None:
    """The checked name of a layout, without what follows a +."""
    if layout is None:
        return None
    return as_choice("layout", str(layout).removesuffix(HEADER), known).partition("+")[0]


def choose[T](
    candidates: Mapping[str, Callable[[], Reading[T]]],
    layout: str | None,
    are_equal: Callable[[T, T], bool],
    if_none_is_close: str,
) -> Reading[T]:
    """The reading on which all the candidates that fit agree.

    A candidate raises `MisfitError` if the file is not of its kind. Any other error means that it
    is, but is faulty or unclear, and ends the search. `layout` keeps the candidates whose names
    start with it, and picks the one of exactly that name if it fits.
    """
    fits: dict[str, Reading[T]] = {}
    reasons: dict[str, str] = {}
    for name, read in candidates.items():
        if name.startswith(layout or ""):
            try:
                fits[name] = read()
            except MisfitError as misfit:
                reasons.setdefault(str(misfit), name)
    if layout in fits:
        return fits[layout]
    if not fits:
        causes = [f"As {name}: {reason}" for reason, name in reasons.items() if reason]
        if layout is not None:
            if_none_is_close = f"It does not have the layout {layout!r}."
        raise ValueError(" ".join(causes) or if_none_is_close)
    first, *others = fits.values()
    if all(are_equal(first.value, other.value) for other in others):
        return first
    choices = [f"{option('layout', name)} for {fit.description}" for name, fit in fits.items()]
    raise ValueError(f"It can be read in {len(fits)} ways. Give {'; or '.join(choices)}.")


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before what is found wrong with it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
