"""Stops a run for many sizes in which the program may have told a size from a plain number.

No guard would show that, since it needs no value: the program may catch an error that only a Size
raises, or ask for its type where that call is not converted.
"""

import contextlib
import dis
import functools
import re
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any

from .reach import INSTALLED, is_shown
from .recording import Recording

_OWN_TYPES = re.compile(r"(?<!torch\.)\b(Size|Real)\b|\bSym(Int|Float|Bool)\b")


@functools.cache
def _tests_for_numbers(code: types.CodeType, conversion: str) -> bool:
    loaded = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    return "type" in loaded and conversion not in loaded and not loaded.isdisjoint(("int", "float"))


def _is_importing(frame: types.FrameType) -> bool:
    """A module that is being imported has no sizes."""
    callers = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
    return any(filename.startswith("<frozen importlib") for filename in callers)


@contextlib.contextmanager
def watched(recording: Recording, conversion: str) -> Iterator[None]:
    """`conversion` is the name through which a program's own text calls `type`."""

    def on_call(frame: types.FrameType, *_: Any) -> Any:
        filename = frame.f_code.co_filename
        if not is_shown(filename) or f"{INSTALLED}sympy/" in filename:  # which PyTorch calls
            return None
        frame.f_trace_lines = False
        if _tests_for_numbers(frame.f_code, conversion) and not _is_importing(frame):
            stop(f"{frame.f_code.co_name} may test the type of a size: use isinstance")
        return on_event

    def on_event(_: types.FrameType, event: str, details: Any) -> Any:
        is_raised = event == "exception" and isinstance(details[1], TypeError | AttributeError)
        if is_raised and _OWN_TYPES.search(str(details[1])):
            stop(f"Python cannot go on with sizes that vary ({details[1]})")
        return on_event

    def stop(why: str) -> None:
        recording.doubt = recording.doubt or (why, recording.here())
        recording.halt(why)

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(earlier)
