"""A recording as the data that internal/tracer/trace.go reads."""

import base64

from . import caller, sizes
from .events import Json, Storage, leading_to
from .recording import Recording
from .skim import Redo
from .tensors import MAX_LITERAL_BYTES, bytes_of, plain


def of_run(recording: Recording) -> Json:
    if recording.excess:  # what came before would only fill the verifier's memory
        places = recording.places.describe()
        return {
            "storages": [],
            "events": [recording.excess],
            "places": places,
            "gpu": recording.gpu,
        }
    described = _so_far(recording)
    if recording.next_call is not None:
        events, end = described["events"], recording.next_call_start - len(recording.events)
        described["events"] = events[:end]
        described["next"] = {**recording.next_call, "events": events[end:]}
    return described


def _so_far(recording: Recording) -> Json:
    if recording.skim.has_skimmed:
        raise Redo
    # Before a run begins only the last event counts: why it halted, or what is rehearsed.
    setup_length = (
        len(recording.events) - 1 if recording.setup_length is None else recording.setup_length
    )
    events = recording.events[setup_length:]
    used = {storage for event in events for storage in event.reads}
    for event in recording.events[:setup_length]:
        if event.fields["kind"] == "call":  # C++ may hold on to its arguments
            used |= event.reads
    for pair in recording.next_call["kept"] if recording.next_call else ():
        if pair[0] != pair[1]:
            used |= {recording.storages[index] for index in pair}
    kept = leading_to(recording.events[:setup_length], used, with_calls=True)
    return {
        "storages": [of_storage(recording, s) if s in used else None for s in recording.storages],
        "events": [event.fields for event in (*kept, *events)],
        "places": recording.places.describe(),
        "setup": len(kept),
        **of_code(recording),
        "has_streams": recording.allocator is not None,
        "ran_eagerly": recording.ran_eagerly,
        "searches_configurations": recording.searches_configurations,
        "asked_about_gpu": recording.asked_about_gpu,
        **recording.choices.describe(),
    }


def of_code(recording: Recording) -> Json:
    return {"kernels": recording.kernels, "extensions": recording.extensions, "gpu": recording.gpu}


def of_storage(recording: Recording, storage: Storage) -> Json:
    described = storage.describe(recording.places)
    if (real := described.pop("data", None)) is None:
        return described
    if real.nbytes() > MAX_LITERAL_BYTES:
        return {**described, "refusal": "a constant tensor of more than 16 MiB is used"}
    with plain():
        data = bytes_of(real).clone()  # or numpy() would mark the memory as shared
        if "addresses" in described:  # the verifier puts in its own
            for address in described["addresses"]:
                data[address["at"] : address["at"] + 8] = 0
        return {**described, "data": base64.b64encode(data.numpy().tobytes()).decode()}


def rehearse(recording: Recording) -> Json:
    """Ask the verifier what the last event gives, whatever the inputs hold."""
    if recording.expressions and recording.events[-1].fields["kind"] != "call":
        return {}  # the answer would be for one choice of sizes
    return caller.ask("trace.rehearse", for_all_sizes(recording, _so_far(recording))) or {}


def for_all_sizes(recording: Recording, described: Json) -> Json:
    """Add the expressions and the guards, if the run stands for many sizes."""
    if not (table := recording.expressions):
        return described
    described = sizes.describe(table, described)
    return {**described, "general": table.describe(), "places": recording.places.describe()}
