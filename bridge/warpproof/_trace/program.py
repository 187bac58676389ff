"""A Python program, and the running of its top level."""

import __future__

import ast
import contextlib
import functools
import hashlib
import linecache
import os
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any
from unittest import mock

from . import caller, number, objects
from .events import Json
from .listing import Listing
from .recording import Halt, current
from .target import Target

_DEFINITIONS = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
CONVERT = "__warpproof_convert__"
_CONVERSIONS = ("float", "int", "len", "type")


class Program:
    def __init__(self, described: Json) -> None:
        self.name: str = described["name"]
        self.folder: str = described["dir"] or os.getcwd()
        self.target = Target.of(described)
        self.object: Any = None
        self.skipped: list[int] = []  # the top-level lines that needed a GPU
        text = described["text"]
        if handle := described["object"]:
            if handle not in objects:
                raise LookupError(f"the object that {self.name} was made from no longer exists")
            self.object, self.listing = objects[handle]
            return
        # Triton reads a kernel's source through inspect, which looks in this cache.
        self._filename = f"<cell-{hashlib.sha256(text.encode()).hexdigest()[:16]}>"
        lines = [line + "\n" for line in text.split("\n")]
        linecache.cache[self._filename] = (len(text), None, lines, self._filename)
        self.listing = Listing(text, {self._filename: 0}, self.folder)

    @functools.cached_property
    def tree(self) -> ast.Module:
        return ast.parse("" if self.object else self.listing.text, getattr(self, "_filename", ""))

    def is_repeatable(self) -> bool:
        """Report whether the top level only binds names, so that a second run is like the first."""
        return not any(map(_has_effect, self.tree.body))

    def load(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Run the top level with other values for some variables, and return what it defines."""
        if self.object is not None:
            function = self.object
            while hasattr(function, "fn"):
                function = function.fn
            name = getattr(function, "__name__", type(function).__name__)
            return {**getattr(function, "__globals__", {}), name: self.object}
        module = sys.modules["warpproof_cell"] = types.ModuleType("warpproof_cell")
        namespace = vars(module)
        namespace |= {"__file__": self._filename, CONVERT: number.convert}
        recording, self.skipped = current(), []
        recording.is_loading = True
        caller.tell("trace.loading", True)
        try:
            for statement, code in self._compiled:
                self._execute(statement, code, namespace)
                namespace |= {name: v for name, v in overrides.items() if name in namespace}
        finally:
            recording.is_loading = False
            caller.tell("trace.loading", False)
        return namespace

    def _execute(self, statement: ast.stmt, code: types.CodeType, namespace: Json) -> None:
        """Files often end by testing or timing their kernels. That cannot run, and need not."""
        events = current().events
        earlier = len(events)
        try:
            exec(code, namespace)
        except (Halt, NameError) as error:
            is_excused = isinstance(error, Halt) or self.skipped  # which may have bound the name
            if isinstance(statement, _DEFINITIONS) or not is_excused:
                raise
            self.skipped.append(statement.lineno)
        else:
            if any(event.fields["kind"] == "halt" for event in events[earlier:]):  # it caught that
                self.skipped.append(statement.lineno)

    @functools.cached_property
    def _compiled(self) -> list[tuple[ast.stmt, types.CodeType]]:
        tree = ast.parse(self.listing.text, self._filename)
        flags = compile(tree, self._filename, "exec", dont_inherit=True).co_flags & _FUTURE_FLAGS
        body = ast.fix_missing_locations(_Conversions().visit(tree)).body
        return [
            (s, compile(ast.Module([s], []), self._filename, "exec", flags, dont_inherit=True))
            for s in body
        ]

    @contextlib.contextmanager
    def in_folder(self) -> Iterator[None]:
        """Let the program import and open its neighbours."""
        if self.object is not None or not os.path.isdir(self.folder):
            yield
            return
        with mock.patch("sys.path", [self.folder, *sys.path]), contextlib.chdir(self.folder):
            yield


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) or getattr(node, "decorator_list", None):
        return True
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return True
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        return _has_effect(node.args)
    return any(map(_has_effect, ast.iter_child_nodes(node)))


_FUTURE_FLAGS = __future__.annotations.compiler_flag


class _Conversions(ast.NodeTransformer):
    """Python insists that float(x) is a true float, so the call is made another way."""

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        is_conversion = isinstance(node.func, ast.Name) and node.func.id in _CONVERSIONS
        if is_conversion and len(node.args) == 1 and not node.keywords:
            call = ast.Call(ast.Name(CONVERT, ast.Load()), [node.func, *node.args], [])
            return ast.copy_location(call, node)
        return node
