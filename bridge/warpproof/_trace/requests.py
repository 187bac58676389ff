"""The tracer's requests, each about one program. internal/tracer/tracer.go makes them."""

import contextlib
import dataclasses
import linecache
import os
import traceback
import warnings
from typing import Any

from .._rpc import Peer, RemoteError
from . import caller, entry, handover, run, shrink
from .events import Json
from .places import Places
from .problem import Problem, offer
from .program import Program
from .recording import Halt, Recording
from .survey import Survey, for_all_sizes, survey
from .tensors import learn_types


def serve(peer: Peer, method: str, request: Json) -> Any:
    caller.peer = peer
    learn_types(request["floats"])
    program, process = Program(request["program"]), os.getpid()
    try:
        with warnings.catch_warnings(action="ignore"):
            return _HANDLERS[method](program, request)
    except (entry.Misuse, Halt) as error:
        raise RemoteError(str(error)) from None
    except (Exception, SystemExit) as error:
        raise _placed(error, program) from None
    finally:
        if os.getpid() != process:  # the program forked, and this is its copy
            os._exit(0)


def _load(program: Program, request: Json) -> Json:
    recording = Recording(program.listing, program.target)
    with run.tracing(recording, program, request["operations"]):
        names = entry.callables(program, program.load({}))
    return {"callables": names, "extensions": recording.extensions}


def _lend(program: Program, request: Json) -> Json | None:
    """Return what get_init_inputs gives with the question's sizes as top-level variables."""
    recording = Recording(program.listing, program.target)
    with run.tracing(recording, program, request["operations"]), handover.Sender() as sender:
        make = program.load(run.constants(request)).get("get_init_inputs")
        return offer(sender, program, "get_init_inputs", make) if make else None


def _survey(program: Program, request: Json) -> Json:
    problem = Problem(program, request["sizes"])
    return dataclasses.asdict(survey(problem, request["operations"], poses=True))


def _generalise(program: Program, request: Json) -> Json:
    return for_all_sizes(Problem(program, request["sizes"]), request)


def _inputs(program: Program, request: Json) -> Json:
    # A top level runs once in a process, unless a second run cannot be told from the first.
    tries_here = program.object is not None or program.is_repeatable()

    def at(sizes: dict[str, Any]) -> Survey:
        return survey(Problem(program, _literals(sizes)), request["operations"], poses=True)

    def if_valid(sizes: dict[str, Any]) -> Survey | None:
        found = None
        if tries_here:
            with contextlib.suppress(Exception):
                found = survey(Problem(program, _literals(sizes)), request["operations"])
        elif fields := caller.ask("trace.survey", _literals(sizes)):
            found = Survey(**fields)
        return found if found and not any(0 in t["dims"] for t in found.tensors) else None

    given = Problem(program, request["sizes"])
    originals, sizes, is_affordable = given.originals, given.overrides, True
    shrunk: dict[str, Any] = {}
    if style := request["shrink"]:
        if (found := shrink.shrink(originals, sizes, style == "round", if_valid)) is None:
            at(sizes)  # which shows the error, if the sizes are not to blame
            raise entry.Misuse(f"no small sizes suit {program.name}: give them, as in N=33")
        shrunk, is_affordable = found
    sizes = {**sizes, **shrunk}
    result = at(sizes)
    variables = {**originals, **sizes}
    return {
        "variables": [
            {
                "name": name,
                "value": repr(value).replace(" ", ""),
                "original": repr(originals.get(name, value)).replace(" ", ""),
                "shrunk": name in shrunk,
            }
            for name, value in variables.items()
        ],
        "tensors": result.tensors,
        "warnings": result.warnings,
        "affordable": is_affordable,
        "posed": result.posed,
    }


def _literals(sizes: dict[str, Any]) -> dict[str, str]:
    return {name: repr(value) for name, value in sizes.items()}


_HANDLERS = {
    "load": _load,
    "inputs": _inputs,
    "survey": _survey,
    "generalise": _generalise,
    "lend": _lend,
    "run": run.one_configuration,
}


def _placed(error: BaseException, program: Program) -> RemoteError:
    """Describe an exception by the user's lines that it went through."""
    stack = program.listing.raised_at(error)
    message = "".join(traceback.format_exception_only(error)[-1:]).strip()
    if isinstance(error, SyntaxError) and error.lineno and linecache.getlines(error.filename or ""):
        stack.insert(0, (error.filename or "", error.lineno))
    if type(error).__module__.startswith("triton."):
        from .triton_lines import compilation_error

        if found := compilation_error(error):
            stack, message = found[0] + stack, f"Triton cannot compile this: {found[1]}"
            if "fp8e4nv not supported" in message:
                message += ". Add --arch sm_89, or a later target"
    places = Places(program.listing)
    place = places.add(stack)
    return RemoteError(message, data={**places.describe(), "place": place})
