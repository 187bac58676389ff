"""Lets Python go on from an integer or a truth value that depends on the inputs.

The verifier lists the values that the declared ranges allow. If there are several, each gets a run
of its own, in which a *fork* says which was taken. runner/branch.go is the other end.
"""

import dis
from dataclasses import dataclass
from typing import NoReturn

import torch

from . import caller, description
from .events import Event, Json, Storage
from .recording import Halt, current
from .skim import Redo

DEPENDS = "Python needs the value of a number that depends on the inputs"
_MAX_FORKS = 64


@dataclass
class _Source:
    """The events that made a value from the inputs of the running call."""

    events: set[int]  # by id
    storages: set[Storage]
    is_exact: bool  # no kernel has a part. Otherwise the real run must check its values


def follow(element: torch.Tensor) -> int:
    """Return the value that this run takes an element of bool or of an integer type to have."""
    recording = current()
    if not recording.has_begun() or element.is_floating_point():
        recording.halt(DEPENDS)
    recording.need_one_size("Python needs the value of an element")
    if recording.skim.has_skimmed:
        raise Redo
    recording.add("branch", args=[recording.value(element)])
    event, is_bool = recording.events.pop(), element.dtype == torch.bool
    source = _source(event, len(recording.events))
    values = _possible(event, source) if source and (source.is_exact or not is_bool) else None
    is_complete = is_bool or bool(source and source.is_exact)
    if values is None and not is_bool:
        recording.halt(DEPENDS)
    # With none at all, no input takes this run's way, and any value will do.
    values = [1, 0] if values is None else values or [0]
    recording.events.append(event)
    event.fields["is_certain"] = is_complete and len(values) == 1
    taken = 0 if event.fields["is_certain"] else _fork(len(values) + (not is_complete))
    event.fields["bits"] = [value % (1 << 64) for value in values[taken : taken + 1] or values]
    if taken == len(values):
        event.fields["is_excluded"] = True
        recording.halt(f"{DEPENDS}, and that a kernel may have changed")
    return values[taken]


def possible(element: torch.Tensor) -> list[int]:
    """Return some integers, among which is the value of an element on any input that comes here."""
    recording = current()
    recording.need_one_size("Python needs the value of an element")
    recording.add("branch", args=[recording.value(element)])
    event = recording.events.pop()
    source = _source(event, len(recording.events)) if recording.has_begun() else None
    if (values := _possible(event, source) if source and source.is_exact else None) is None:
        recording.halt(DEPENDS)
    return values or [0]


def _fork(ways: int) -> int:
    """A second call goes the way of the first, which is enough if the first left nothing behind."""
    recording, choices = current(), current().choices
    if choices.forks_to_repeat is not None:
        if not choices.forks_to_repeat or choices.forks_to_repeat[0][1] != ways:
            recording.halt("the second call branches on other data than the first")
        return choices.forks_to_repeat.pop(0)[0]
    if len(choices.forks) == _MAX_FORKS:
        recording.halt(f"Python branches on data more than {_MAX_FORKS} times in one call")
    made = len(choices.forks)
    choices.forks.append((choices.way[made] if made < len(choices.way) else 0, ways))
    return choices.forks[-1][0]


def _source(branch: Event, position: int) -> _Source | None:
    """Return None if a weight or an earlier call has a part in the value."""
    recording = current()
    source = _Source(set(), set(branch.reads), is_exact=True)
    for event in reversed(recording.events[:position]):
        results = event.fields.get("names", ())  # of a statement of %launch
        written = {s for s in source.storages if results and s.fields.get("declared") in results}
        if not (written := written | event.writes & source.storages):
            continue
        kind = event.fields["kind"]
        source.is_exact &= kind == "op"
        if kind != "op" and all("declared" in storage.fields for storage in written):
            continue  # a kernel most likely only reads those
        if kind not in ("op", "launch", "call"):
            return None
        source.events.add(id(event))
        source.storages |= event.reads
    is_own = all(
        s.index >= recording.first_storage_of_call and s.fields.keys() <= {"declared", "data"}
        for s in source.storages
    )
    return source if is_own else None


def _possible(branch: Event, source: _Source) -> list[int] | None:
    """Ask for the values that are left after the earlier forks on the same inputs."""
    recording, events, storages = current(), set(source.events), set(source.storages)
    for position, event in enumerate(recording.events):
        if event.fields["kind"] == "branch" and not event.fields["is_certain"]:
            earlier = _source(event, position)
            if earlier and earlier.is_exact and earlier.storages & source.storages:
                events |= earlier.events | {id(event)}
                storages |= earlier.storages
    listed = [event for event in recording.events if id(event) in events] + [branch]
    trace: Json = {
        "storages": [
            description.of_storage(recording, s) if s in storages else None
            for s in recording.storages
        ],
        "events": [event.fields for event in listed],
    }
    if any(event.fields["kind"] in ("launch", "call") for event in listed):
        trace |= description.of_code(recording)
    values: list[int] | None = caller.ask("trace.possible", trace)
    return values


def stop_at(error: Exception) -> NoReturn:
    """End a run that has forked and then raised. It is no error, since no input may go that way."""
    recording, last = current(), error.__traceback__
    assert last
    while last.tb_next:
        last = last.tb_next
    code, what = last.tb_frame.f_code, f"{type(error).__name__} ({error})".removesuffix(" ()")
    place = recording.places.add(recording.listing.raised_at(error))
    # What PyTorch, Triton or the tracer raises may be due to the tracing.
    package = last.tb_frame.f_globals.get("__name__", "").partition(".")[0]
    is_own = package not in ("torch", "triton", __name__.partition(".")[0])
    is_raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    if is_raised and (is_own or code.co_name in ("_assert", "_check_divisor")):
        recording.fail(f"raises {what}", "which stops the program", place)
    recording.add("halt", text=f"Python raises {what} on one way through its branches", place=place)
    raise Halt(what)
