"""A program with get_inputs and get_init_inputs, from which a question takes its shapes."""

import ast
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import entry, handover, sizes
from .entry import Misuse
from .events import Json
from .program import Program
from .recording import Halt, current


def constants(program: Program) -> dict[str, Any]:
    """Return the top-level variables that are set to a number or a tuple of them, in order."""
    found: dict[str, Any] = {}
    for statement in program.tree.body:
        if isinstance(statement, ast.Assign):
            for target in statement.targets:
                found |= _assigned(target, statement.value)
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            found |= _assigned(statement.target, statement.value)
    return found


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, Any]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from _assigned(*pair)
    elif isinstance(target, ast.Name) and not any(
        isinstance(node, ast.Name | ast.Call) for node in ast.walk(value)
    ):
        constant = eval(compile(ast.Expression(value), "", "eval"))
        items = constant if isinstance(constant, list | tuple) else [constant]
        if items and all(type(item) in (int, float) for item in items):
            yield target.id, constant


class Problem:
    """A problem in its own process. `literals` has Python literals for its top-level variables."""

    def __init__(self, program: Program, literals: dict[str, str] | None) -> None:
        self.program = program
        self.originals = constants(program)
        self.overrides = {name: self._value(name, text) for name, text in (literals or {}).items()}
        self._namespace: dict[str, Any] | None = None

    def _value(self, name: str, text: str) -> Any:
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise Misuse(f"{name}={text} is not one value, such as 33 or (8,5)") from None

    def load(self) -> dict[str, Any]:
        if self._namespace is None:
            namespace, name = (
                self.program.load(self.overrides | _sizes_for_all()),
                self.program.name,
            )
            if "get_inputs" not in namespace:
                raise Misuse(f"{name} has no get_inputs, so write its shapes out")
            for size in self.overrides.keys() - namespace.keys():
                known = ", ".join(self.originals) or "none"
                raise Misuse(f"{name} has no top-level variable {size}; it has {known}")
            self._namespace = {"get_init_inputs": list, **namespace}
        return self._namespace

    def inputs(self) -> dict[str, Any]:
        """Return what get_inputs gives, under the names of the entry's parameters."""
        namespace = self.load()
        target = namespace[entry.find(self.program, namespace)]
        wanted = entry.parameters(target.forward if entry.is_module_class(target) else target)
        names = [p.name for p in wanted if p.kind != p.VAR_POSITIONAL and p.name != "self"]
        values = namespace["get_inputs"]()
        values = [values] if isinstance(values, torch.Tensor) else values
        return {names[i] if i < len(names) else f"input{i}": v for i, v in enumerate(values)}

    def init_inputs(self) -> Any:
        return self.load()["get_init_inputs"]()

    def pose(self) -> Json:
        """Return what an answer's process needs of the problem. The top level has not run yet."""
        with handover.Sender() as sender:
            inputs = self.inputs()
            init_inputs = offer(sender, self.program, "get_init_inputs", self.init_inputs)
        tensors = [name for name, value in inputs.items() if isinstance(value, torch.Tensor)]
        others = inputs | dict.fromkeys(tensors)
        return {
            "originals": {name: repr(value) for name, value in self.originals.items()},
            "overrides": {
                n: repr(v) for n, v in self.overrides.items() if n not in _sizes_for_all()
            },
            "tensors": tensors,
            "inputs": offer(sender, self.program, "get_inputs", lambda: others),
            "init_inputs": init_inputs,
        }


class PosedProblem:
    """A problem in an answer's process, where none of its code runs."""

    def __init__(self, answer: Program, posed: Json) -> None:
        self._answer, self._posed = answer, posed

    def load(self) -> dict[str, Any]:
        """An answer often repeats its problem's sizes. Those that it left as they were follow."""
        own, originals = constants(self._answer), self._posed["originals"]
        given = {name: ast.literal_eval(text) for name, text in self._posed["overrides"].items()}
        overrides = {
            name: value
            for name, value in (given | _sizes_for_all()).items()
            if name in own and name in originals and own[name] == ast.literal_eval(originals[name])
        }
        return self._answer.load(overrides)

    def inputs(self) -> dict[str, Any]:
        tensors = dict.fromkeys(self._posed["tensors"], _DECLARED)
        return {**accept(self._posed["inputs"]), **tensors}

    def init_inputs(self) -> Any:
        return accept(self._posed["init_inputs"])


_DECLARED = object()


def of_request(program: Program, described: Json) -> Problem | PosedProblem:
    if posed := described["posed"]:
        return PosedProblem(program, posed)
    return Problem(program, described["sizes"])


def _sizes_for_all() -> Json:
    """Return the integers of the request if it is for many sizes, whether or not each varies."""
    table = current().expressions
    return {n: v for n, v in table.sizes.items() if isinstance(v, int)} if table else {}


def entry_arguments(inputs: Json, declared: Json) -> tuple[list[str], list[Any]]:
    """Return a problem's inputs as text and as values, with the declared tensors for its own."""
    pairs = [
        (name, declared[name])
        if value is _DECLARED or isinstance(value, torch.Tensor)
        else (repr(sizes.at_sample(value)), value)
        for name, value in inputs.items()
    ]
    return [text for text, _ in pairs], [value for _, value in pairs]


def offer(sender: handover.Sender, program: Program, name: str, make: Callable[[], Any]) -> Json:
    """Pack what a function gives, or else why it cannot be, which matters only if it is needed."""
    source = f"{name} of {program.name}"
    try:
        return sender.pack(make())
    except (handover.Unsendable, RecursionError) as error:
        what = error if isinstance(error, handover.Unsendable) else "a value that contains itself"
        return {"refusal": f"{source} gives {what}, which cannot go to another program's process"}
    except Halt as halt:
        return {"refusal": f"in {source}, {halt}"}
    except Exception as error:
        return {"error": f"{source} fails with {type(error).__name__}: {error}"}


def accept(offered: Json) -> Any:
    if "error" in offered:
        raise Misuse(offered["error"])
    if "refusal" in offered:
        current().halt(offered["refusal"])
    return handover.unpack(offered)


def construct(kind: type, arguments: Any, overrides: dict[str, Any] | None = None) -> Any:
    """`arguments` is what get_init_inputs gave: a list, or a list and a dictionary."""
    match arguments:
        case [list() as positional, dict() as keywords]:
            pass
        case _:
            positional, keywords = list(arguments), {}
    if not overrides:
        return kind(*positional, **keywords)
    bound = inspect.signature(kind).bind_partial(*positional, **keywords)
    bound.arguments |= overrides
    return kind(*bound.args, **bound.kwargs)
