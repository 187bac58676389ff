"""Learns the tensors of a problem, and what it costs to verify, by running it."""

import copy
import ctypes
import math
from dataclasses import dataclass
from typing import Any

import torch

from . import description, entry, modes, results, sizes, weights
from .events import Json, leading_to
from .problem import Problem, construct
from .recording import Halt, Recording
from .run import tracing

# These leave any tensor of their shape possible, near enough.
_SHAPELESS = {"rand", "randn", "randint", "rand_like", "randn_like", "uniform_", "normal_"}
_SHAPELESS |= {"_to_copy", "mul", "div", "add", "sub", "clone", "ones", "zeros", "full"}


@dataclass
class Survey:
    tensors: list[Json]
    warnings: list[str]
    elements: int  # of the largest tensor
    products: int
    posed: Json | None  # for the process of an answer


def survey(problem: Problem, modelled: list[str], poses: bool = False) -> Survey:
    program = problem.program
    recording = Recording(program.listing, program.target)
    with tracing(recording, program, modelled):
        posed, args, tensors, warnings = _pose(problem, recording, poses)
        tensors += _run(problem, recording, args)
    trace = description.of_run(recording)
    counts = [math.prod(t["dims"]) for t in tensors]
    counts += [math.prod(out["dims"]) for event in trace["events"] for out in event.get("outs", ())]
    products = sum(_products(event) for event in trace["events"] if event["kind"] == "op")
    return Survey(tensors, warnings, max(counts, default=0), products, posed)


def for_all_sizes(problem: Problem, request: Json) -> Json:
    """Spell the tensors in terms of the sizes. The guards are those of the inputs alone.

    Every trace has its own for the weights and the outputs, and the verifier compares the shapes.
    """
    program = problem.program
    recording = Recording(program.listing, program.target)
    recording.vary_sizes(request)
    with tracing(recording, program, request["operations"]):
        posed, args, tensors, _ = _pose(problem, recording, poses=True)
        inputs = list(map(_spelt, tensors))
        guarded = copy.deepcopy(description.for_all_sizes(recording, {}))
        others = list(map(_spelt, _run(problem, recording, args)))
    return {"trace": guarded, "posed": posed, "inputs": inputs, "others": others}


def _spelt(tensor: Json) -> Json:
    text = f"{tensor['type']}[{','.join(map(sizes.spelt, tensor['dims']))}]"
    if bounds := tensor.get("range"):
        text += "=" + "..".join(map(sizes.spelt, bounds))
    return {"name": tensor["name"], "text": text}


def _pose(
    problem: Problem, recording: Recording, poses: bool
) -> tuple[Json | None, list[Any], list[Json], list[str]]:
    """Return what an answer needs, the arguments, the declarations of the inputs, and warnings."""
    tensors: list[Json] = []
    warnings: list[str] = []
    args = []
    try:
        posed = problem.pose() if poses else None
        for name, value in problem.inputs().items():
            if isinstance(value, torch.Tensor):
                tensors.append(_declaration(recording, name, value))
                warnings += _caveats(recording, name, value)
                value = recording.create(tensors[-1]["type"], value.shape, declared=name)
            args.append(value)
    except Halt as halt:
        raise entry.Misuse(f"in {problem.program.name}, {halt}") from None
    return posed, args, tensors, warnings


def _run(problem: Problem, recording: Recording, args: list[Any]) -> list[Json]:
    """Return the declarations of the weights and the outputs."""
    returned: list[Any] = []
    try:
        returned = results.leaves_of(_call(problem, recording, args))
    except Halt as halt:
        if not recording.has_begun():
            raise entry.Misuse(f"in {problem.program.name}, {halt}") from None
    outputs = [_output(recording, f"output{i or ''}", v) for i, v in enumerate(returned)]
    tensors = []
    for storage in filter(None, description.of_run(recording)["storages"]):
        if (weight := storage.get("weight")) and "fill" not in weight:
            name = weight["name"].replace(".", "_")
            kind, dims = storage["type"], weight["dims"]
            tensors.append({"name": name, "type": kind, "dims": dims, "isWeight": True})
    return tensors + outputs


def _call(problem: Problem, recording: Recording, args: list[Any]) -> Any:
    namespace = problem.load()
    target = namespace["Model" if "Model" in namespace else entry.find(problem.program, namespace)]
    if not entry.is_module_class(target):
        recording.begin()
        return target(*args)
    module = construct(target, problem.init_inputs())
    weights.as_inputs([module])
    with modes.applied(module, training=False):
        recording.begin()
        return module(*args)


def _output(recording: Recording, name: str, result: Any) -> Json:
    value = recording.value(result) or {}
    view = value.get("tensor") or value.get("scalar") or {"type": value["type"], "dims": []}
    return {"name": name, "type": view["type"], "dims": view["dims"], "output": True}


def _declaration(recording: Recording, name: str, tensor: torch.Tensor) -> Json:
    kind, bounds = recording.type_name(tensor.dtype), recording.storage(tensor).bounds
    is_integer = not tensor.is_floating_point() and kind != "bool"
    dims = list(tensor.shape)
    return {"name": name, "type": kind, "dims": dims, "range": bounds if is_integer else None}


def _caveats(recording: Recording, name: str, tensor: torch.Tensor) -> list[str]:
    events = leading_to(recording.events, {recording.storage(tensor)})
    shaping = [event.fields.get("name", "") for event in events]
    shaping = [name for name in shaping if name not in _SHAPELESS]
    # A + A.T reads one tensor twice.
    shaping += [
        event.fields["name"]
        for event in events
        if event.fields.get("name") == "add" and len(event.reads) == 2
        if all(arg and "tensor" in arg for arg in event.fields["args"][:2])
    ]
    caveats = []
    if shaping:
        caveats.append(
            f"get_inputs makes {name} with {shaping[-1].strip('_')}, but the question is about any "
            f"values. A kernel that relies on that form of {name} may differ on others."
        )
    if not tensor.is_contiguous():
        caveats.append(f"get_inputs makes {name} with other strides, but it is taken as row-major.")
    return caveats


def _products(event: Json) -> int:
    operands = [arg["tensor"]["dims"] for arg in event["args"] if arg and "tensor" in arg]
    made = math.prod(event["outs"][0]["dims"]) if event["outs"] else 0
    match event["name"]:
        case "mm" | "bmm" | "addmm" | "baddbmm":
            return made * int(operands[-1][-2])
        case "convolution" if event["args"][6]["bits"]:  # transposed
            return made * math.prod(operands[1]) // int(operands[1][1])
        case "convolution":
            return made * math.prod(operands[1][1:])
        case "scaled_dot_product_attention":
            return 8 * made * int(operands[1][-2])
        case name if "pool" in name:
            return math.prod(operands[0]) + made * _window(event, len(operands[0]) - 2)
        case name if "cum" in name:
            return made * int(operands[0][ctypes.c_int64(event["args"][1]["bits"]).value]) // 4
    return made


def _window(event: Json, rank: int) -> int:
    if "adaptive" in event["name"]:
        return 0
    sizes = [item["bits"] for item in event["args"][1]["list"]]
    return int(sizes[0] ** rank if len(sizes) == 1 else math.prod(sizes))
