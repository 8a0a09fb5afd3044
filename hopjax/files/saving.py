"""Networks as files: named arrays in an .npz archive, under a versioned JSON header."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import numpy as np

from hopjax.core.inputs.checks import is_concrete, on_device, require
from hopjax.core.network import require_network
from hopjax.core.registry import CLASSES
from hopjax.files.archive import damaged, read_archive, write_archive
from hopjax.files.atomic import PathLike

FORMAT = "hopjax network"
VERSION = 1


def save(path: PathLike, network: eqx.Module) -> None:
    """Write a network, or a trainable layer, to exactly `path`.

    An older file there stays until the new one is whole.
    """
    if not isinstance(network, eqx.Module):
        require_network(network)
    require(is_concrete(network), "A traced network cannot be saved. Save it outside jit or vmap.")
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION, "network": _encode(network, "network", arrays)}
    write_archive(path, header, arrays)


def load(path: PathLike) -> Any:
    """Read the network or layer that `save` wrote. Nothing in the file is executed."""
    header, arrays = read_archive(path, FORMAT, VERSION)
    try:
        network = _decode(header["network"], arrays)
        if not isinstance(network, eqx.Module):
            require_network(network)
    except (AttributeError, KeyError, TypeError) as error:
        raise damaged(path, FORMAT) from error
    return network


def _encode(value: Any, place: str, arrays: dict[str, Any]) -> Any:
    """A description of `value` for the header. Its arrays go into `arrays`, named by place."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if eqx.is_array(value) and getattr(value.dtype, "kind", "V") in "biufc":
        arrays[place] = np.asarray(value)
        return {"array": place}
    if eqx.is_array(value) and value.dtype == jax.numpy.bfloat16:  # which NumPy cannot store
        arrays[place] = np.asarray(value, np.float32)
        return {"array": place, "dtype": "bfloat16"}
    if type(value) in (list, tuple):
        items = [_encode(item, f"{place}.{i}", arrays) for i, item in enumerate(value)]
        return {type(value).__name__: items}
    for name, cls in CLASSES.items():
        if cls is type(value):
            described = {
                saved: _encode(getattr(value, field), f"{place}.{saved}", arrays)
                for field, saved in _saved_names(cls).items()
            }
            return {"class": name, "fields": described}
    raise TypeError(
        f"Cannot save {place}, a {type(value).__name__}. Fields may be NumPy-typed arrays, "
        'numbers, strings, None, lists, tuples, or modules marked with @hj.register("a name").'
    )


def _decode(description: Any, arrays: dict[str, Any]) -> Any:
    if not isinstance(description, dict):
        return description
    if "array" in description:
        stored = arrays[description["array"]]
        array = on_device(stored)
        require(
            array.dtype == stored.dtype or np.array_equal(array, stored, equal_nan=True),
            "This network was saved with 64-bit numbers, which would be rounded. "
            'Call jax.config.update("jax_enable_x64", True) before loading it.',
        )
        return array.astype(description["dtype"]) if "dtype" in description else array
    for sequence in (list, tuple):
        if sequence.__name__ in description:
            return sequence(_decode(item, arrays) for item in description[sequence.__name__])
    name = description["class"]
    require(
        name in CLASSES,
        f"The file holds a {name!r} network, and no class has that name. "
        "Import the module that registers it, or upgrade hopjax.",
    )
    # Constructors take other arguments than the fields, so fill those in as unflattening does.
    module: Any = object.__new__(CLASSES[name])
    defaults = {field.name: field.default for field in dataclasses.fields(module)}
    for name, saved in _saved_names(type(module)).items():
        # A field with a default may be newer than the file.
        is_newer = saved not in description["fields"] and defaults[name] is not dataclasses.MISSING
        value = defaults[name] if is_newer else _decode(description["fields"][saved], arrays)
        object.__setattr__(module, name, value)
    for field in dataclasses.fields(module):
        if restore := field.metadata.get("restored_by"):
            object.__setattr__(module, field.name, restore(module))
    return module


def _saved_names(cls: Any) -> dict[str, str]:
    """The name of each field in a file. One that follows from the others is left out."""
    return {
        field.name: field.metadata.get("saved_as", field.name)
        for field in dataclasses.fields(cls)
        if "restored_by" not in field.metadata
    }
