"""The parts of a recording: storages, the events that use them, and the weights of modules."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from .places import Places
from .tensors import DTYPES

Json = dict[str, Any]


@dataclass(eq=False)
class Storage:
    index: int
    memory: torch.UntypedStorage  # on the meta device
    type: str
    host: bool
    place: int  # where it was made
    stream: int | None = None  # that it was made on, during a call
    random_since: int = 0  # the count of events with the first that made it so
    bounds: tuple[int, int] | None = None  # of random integers
    fields: Json = field(default_factory=dict)  # one of declared, weight, data and result, or none
    name: str = ""
    is_pinned: bool = False  # so pin_memory() makes no copy
    is_frozen: bool = False  # another storage stands for some of the same memory
    has_given_address: bool = False  # to data_ptr()
    points_to: set["Storage"] = field(default_factory=set)  # it may hold their addresses

    @property
    def is_random(self) -> bool:
        return self.random_since > 0

    def length(self) -> int:
        length: int = self.memory.nbytes() // DTYPES[self.type].itemsize
        return length

    def is_held(self) -> bool:
        """Report whether a tensor still has the memory. The recording is one holder."""
        return bool(torch._C._storage_Use_Count(self.memory._cdata) > 1)

    def is_input(self) -> bool:
        return "declared" in self.fields or "weight" in self.fields

    def describe(self, places: Places) -> Json:
        name = self.name or f"(the tensor made on {places.name_of(self.place)})"
        size = self.memory.nbytes()
        return {"name": name, "type": self.type, "bytes": size, "host": self.host, **self.fields}


@dataclass
class Event:
    fields: Json
    reads: set[Storage]
    writes: set[Storage]
    is_setting_up: bool = False  # PyTorch initialises, moves or copies a module's tensor
    is_timing: bool = False  # an autotuner's run


@dataclass
class Registration:
    """A parameter or a buffer, as it was made or a module took it.

    A constructor may drop a weight that it has used, so the built module does not show them all.
    """

    owner: torch.nn.Module | None  # None for a parameter that has only been made
    name: str
    tensor: torch.Tensor
    is_parameter: bool
    position: int  # how many events came before
    in_constructor: bool = False


@dataclass
class Generator:
    """The GPU's random numbers, during one call."""

    state: str = ""
    layouts: dict[str, object] = field(default_factory=dict)  # of the draw that led to each state
    saved: dict[torch.Tensor, str] = field(default_factory=dict)  # by what get_rng_state() gave


def leading_to(events: list[Event], used: set[Storage], with_calls: bool = False) -> list[Event]:
    """Return the events that the used storages depend on, and add what they read to those.

    `with_calls` keeps every call of an extension too, since C++ has variables of its own.
    """
    kept = []
    for event in reversed(events):
        is_used = any(storage in used and not storage.is_input() for storage in event.writes)
        if is_used or (with_calls and event.fields["kind"] == "call"):
            kept.append(event)
            used |= event.reads
    return kept[::-1]


def takes_only_shape(operation: str) -> bool:
    """Report whether an operation ignores the values of its first argument."""
    return operation.endswith("_like") or operation.startswith("new_")


def views_in(value: object, under: str = "") -> Iterator[Json]:
    """Yield all the views in a description, or those under one key."""
    if isinstance(value, dict):
        if under in value:
            yield value[under]
        elif not isinstance(value.get("storage"), int):
            yield from views_in(list(value.values()), under)
        elif not under:
            yield value
    elif isinstance(value, list):
        for item in value:
            yield from views_in(item, under)
