"""Records all that a caller sees after a call: what it returned, and what became of its inputs."""

import dataclasses
import enum
from collections.abc import Mapping
from typing import Any

import torch

from . import chance
from .events import Json
from .recording import current
from .selection import Selected
from .tensors import tensors_in

_CONSTANTS = (type(None), str, bytes, torch.dtype, torch.device, enum.Enum)


def give(result: Any, names: list[str], statement: str) -> None:
    """Record that what a call returned goes to these tensors, or to new ones if none."""
    recording, leaves = current(), Json()
    form = _form(result, "", leaves)
    recording.name_from_frames(tensors_in(list(leaves.values())))
    values = [recording.value(value) for value in leaves.values()]
    recording.add("return", args=values, names=names, text=statement, form=form, paths=list(leaves))


def leaves_of(result: Any) -> list[Any]:
    """Return the tensors and numbers in a result, in the order in which outputs take them."""
    return list(leaves_by_path(result).values())


def leaves_by_path(result: Any) -> Json:
    leaves = Json()
    _form(result, "", leaves)
    return leaves


def _form(value: Any, path: str, leaves: Json) -> str:
    """Spell all of a value but its leaves, which go to `leaves`. A list passes for a tuple."""
    value = value.exact() if type(value) is Selected else value
    if type(value) is chance.Unpredictable:
        chance.stop(value._origin)
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if isinstance(value, list | tuple):
        items = [_form(item, f"{path}[{i}]", leaves) for i, item in enumerate(value)]
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    if isinstance(value, Mapping):
        keyed = {_key(key): item for key, item in value.items()}
        items = [f"{key}: {_form(item, f'{path}[{key}]', leaves)}" for key, item in keyed.items()]
        return f"{{{', '.join(sorted(items))}}}"
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        items = [f"{name}={_form(item, f'{path}.{name}', leaves)}" for name, item in fields.items()]
        return f"object({', '.join(sorted(items))})"
    if type(value).__module__ == "numpy" and not value.shape:
        value = value.item()
    for kind in (torch.Tensor, bool, int, float):
        if isinstance(value, kind):
            leaves[path] = value
            return str(kind.__name__)
    current().halt(f"a result of the type {type(value).__name__} is not modelled")


def _key(key: object) -> str:
    if type(key) is tuple:
        return f"({', '.join(map(_key, key))},)"
    if not isinstance(key, (*_CONSTANTS, int, float)):
        current().halt(
            f"a result has a key of the type {type(key).__name__}, which is not modelled"
        )
    return repr(key)


class Inputs:
    """The caller's tensors, as they were before a call."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._before = {
            name: (tensor, current().view(tensor), tensor.requires_grad)
            for name, tensor in values.items()
            if isinstance(tensor, torch.Tensor)
        }

    def record_changes(self) -> None:
        """Record each that is no longer the same view of the same memory."""
        recording = current()
        for name, (tensor, before, required_grad) in self._before.items():
            after = recording.view(tensor)
            if after == before and tensor.requires_grad == required_grad:
                continue
            recording.need_one_size(f"the caller's {name} is reshaped or replaced")
            has_moved = after["storage"] != before["storage"]
            changes = []
            if has_moved:
                changes.append("other memory" + " on the CPU" * recording.storage(tensor).host)
            if (after["type"], after["dims"]) != (before["type"], before["dims"]):
                changes.append(f"the shape {after['type']}{_listed(after['dims'])}")
            elif _steps(after) != _steps(before):
                changes.append(f"the strides {_listed(after['strides'])}")
            if not has_moved and after["offset"] != before["offset"]:
                changes.append(f"the offset {after['offset']}")
            if tensor.requires_grad != required_grad:
                changes.append(f"requires_grad={tensor.requires_grad}")
            if changes:
                text = " and ".join(changes)
                recording.add("change", name=name, text=text, args=[recording.value(tensor)])


def _steps(view: Json) -> list[int]:
    return [stride for size, stride in zip(view["dims"], view["strides"], strict=True) if size > 1]


def _listed(numbers: list[int]) -> str:
    return f"[{','.join(map(str, numbers))}]"
