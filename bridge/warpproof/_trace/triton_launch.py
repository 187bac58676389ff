"""Compiles Triton kernels to PTX with no GPU, and records their launches.

The calls are private to Triton, so they are all in this file, triton_arguments.py, tuning.py
and inductor.py.
"""

import contextlib
import functools
import hashlib
import json
import re
import sys
import types
from collections import UserDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import triton
import triton.testing
from triton._C.libtriton import ir, nvidia
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction, create_function_from_signature

from . import caller, sizes, triton_arguments, triton_lines, tuning
from .events import Json
from .listing import Line
from .number import Number, fixed
from .places import Places
from .pretence import CUDA, REGISTERS, halting, is_host, shared_limit
from .reach import own_file, reachable
from .recording import Unusable, current
from .selection import exact
from .tensors import mapped, plain, tensors_in

_MAX_CACHED = 512
_TENSOR_COLUMNS = 512


@dataclass(frozen=True)
class _Compiled:
    ptx: str
    metadata: Any
    stacks: list[list[Line]]  # the source of each line of the PTX, from 0


@dataclass(frozen=True)
class Specialised:
    """What a kernel is compiled for."""

    signature: Json
    constants: dict[Any, Any]
    attributes: Any
    options: Any


_cache: dict[object, _Compiled] = {}


def _stand_in(value: Any) -> Any:
    """Return what Triton specialises as it would the argument."""
    if isinstance(value, torch.Tensor):
        offset = value.storage_offset() * value.element_size()
        address = 256 if offset % 16 == 0 else 257
        return types.SimpleNamespace(dtype=value.dtype, data_ptr=lambda: address)
    if type(value) is Number:
        return 0.5 if isinstance(value, float) else (1 << 40) + 3 if value.is_wide else 3
    return sizes.at_sample(value)


def _guard_specialisation(parameter: Any, value: Any) -> None:
    """Rely on all that Triton asks of an integer, so that other sizes get the same kernel."""
    for item in value if isinstance(value, tuple) else ():
        _guard_specialisation(parameter, item)
    declared = parameter.annotation_type
    if type(value) is not sizes.Size or declared == "u1" or declared[:2] in ("fp", "bf"):
        return
    if not declared and not -(1 << 31) <= value < 1 << 31:
        bool(value < (1 << 63) - 1)
    if not parameter.do_not_specialize and value != 1:
        bool(parameter.do_not_specialize_on_alignment or value % 16 == 0)


def _options(backend: Any, given: Json) -> Json:
    """With a fixed version ptxas is never asked for its own."""
    return {**given, "ptx_version": 86 if backend.target.arch <= 101 else 88}


def _compile(kernel: Any, args: Any, kwargs: Any) -> tuple[_Compiled, dict[str, Any]]:
    """Return the PTX and the type of each parameter."""
    if current().expressions:
        given = _bound(kernel, args, kwargs)
        for parameter in kernel.params:
            _guard_specialisation(parameter, given[parameter.name])
    backend = make_backend(_DRIVER.get_current_target())
    kwargs = _options(backend, {"debug": kernel.debug, **mapped(kwargs, _stand_in)})
    bind = create_function_from_signature(kernel.signature, kernel.params, backend)
    bound, specialisation, options = bind(*mapped(args, _stand_in), **kwargs)
    options, signature, constants, attributes = kernel._pack_args(
        backend, kwargs, bound, specialisation, options
    )
    return _compile_as(kernel, Specialised(signature, constants, attributes, options)), signature


def _compile_as(kernel: Any, form: Specialised) -> _Compiled:
    target, constants = _DRIVER.get_current_target(), form.constants.values()
    key: tuple[object, ...] = (kernel.cache_key, triton_lines.layout(kernel, *constants), str(form))
    key += (_globals_read_by(kernel, *constants),)
    key += tuple(getattr(value, "cache_key", None) for value in constants)
    if key not in _cache:
        source = _source_type(kernel)(kernel, form.signature, form.constants, form.attributes)
        built = _recall(key, lambda: _build(source, make_backend(target), target, form.options))
        if len(_cache) == _MAX_CACHED:
            del _cache[next(iter(_cache))]
        metadata = types.SimpleNamespace(**built["metadata"], target=target)
        _cache[key] = _Compiled(built["ptx"], metadata, built["stacks"])
    return _cache[key]


def _source_type(kernel: Any) -> Any:
    if getattr(kernel, "is_gluon", bool)():
        from triton.experimental.gluon._runtime import GluonASTSource

        return GluonASTSource
    return ASTSource


def _recall(key: object, build: Callable[[], Json]) -> Json:
    """Return what another process built for this key, which the verifier keeps. Else build it."""
    text = repr(key)
    if " at 0x" in text:  # in another process, that address may be another object's
        return build()
    digest = hashlib.sha256(text.encode())
    # The files that it imports may change while the program's own text does not.
    for path in sorted(filter(None, map(own_file, list(sys.modules.values())))):
        with contextlib.suppress(OSError):
            digest.update(hashlib.sha256(Path(path).read_bytes()).digest())
    found: Json | None = caller.ask("trace.recall", digest.hexdigest())
    if found is None:
        found = build()
        caller.ask("trace.remember", {"key": digest.hexdigest(), "value": found})
    return found


def _globals_read_by(*kernels: object) -> str:
    """Return their present values. Triton keeps those of the first launch."""
    values = []
    for function in reachable(kernels, through_modules=True):
        if isinstance(function, JITFunction) and function.cache_key:  # which finds the names
            used = function.used_global_vals.items()
            values += [scope.get(name, first) for (name, _), (first, scope) in used]
    return str(values)


def _build(source: Any, backend: Any, target: Any, options: Any) -> Json:
    object.__setattr__(options, "extern_libs", ())  # libdevice's functions stay recognisable
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    generators = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, generators, backend.get_module_map(), context)
    stages: dict[str, Any] = {}
    metadata = {**options.__dict__, "target": target}
    backend.add_stages(stages, options, source.language)
    for stage in list(stages)[: list(stages).index("ptx")]:
        module = stages[stage](module, metadata)
    module = stages["ptx"](triton_lines.with_distinct_columns(module), metadata)
    del metadata["target"]
    ptx = re.split(r"\n\s*\.section\s+\.debug", module)[0] + "\n"
    return {
        "ptx": ptx,
        "metadata": json.loads(json.dumps(metadata, default=str)),
        "stacks": triton_lines.stacks(module)[: ptx.count("\n") + 1],
    }


def _launch(kernel: Any, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = exact((args, kwargs))
    launch, skim = functools.partial(_launch_in_full, kernel, *args, **kwargs), current().skim
    return skim.launch(id(kernel), launch) if skim.is_due() else launch()


def _launch_in_full(kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
    recording, tensors = current(), tensors_in(mapped((args, kwargs), triton_arguments.base_of))
    if recording.is_loading and not warmup:
        why = f"{kernel.__name__} is launched at the top level, which is not modelled"
        return recording.add("halt", tensors, text=why)
    for hook in kernel.pre_run_hooks:
        hook(*args, **kwargs)
    constants = {p.name for p in kernel.params if p.is_constexpr} | (
        kwargs.keys() - kernel.arg_names
    )
    positions = {i for i, name in enumerate(kernel.arg_names) if name in constants}
    args = tuple(_constant(value) if i in positions else value for i, value in enumerate(args))
    kwargs = {name: _constant(v) if name in constants else v for name, v in kwargs.items()}
    with plain():
        compiled, signature = _compile(kernel, args, kwargs)
    if not warmup:
        _record(compiled, signature, _bound(kernel, args, kwargs), grid)
    return _Handle(compiled.metadata, kernel, kwargs)


def _bound(kernel: Any, args: Any, kwargs: Any) -> Json:
    names = kernel.signature.parameters
    bound = kernel.signature.bind(*args, **{k: v for k, v in kwargs.items() if k in names})
    bound.apply_defaults()
    return dict(bound.arguments)


def _constant(value: Any) -> Any:
    return sizes.pinned(fixed(value))


def launch_as(kernel: Any, form: Specialised, bound: Json, grid: Any) -> None:
    """Launch a kernel whose caller says what to compile it for, with its options as a dict."""
    current().need_one_size("Inductor launches a kernel")
    if current().is_loading:
        why = f"{kernel.__name__} is launched at the top level, which is not modelled"
        current().halt(why, tensors_in(bound))
    with plain():
        backend = make_backend(_DRIVER.get_current_target())
        options = backend.parse_options(_options(backend, form.options))
        compiled = _compile_as(kernel, replace(form, options=options))
    _record(compiled, form.signature, bound, grid)


def _record(compiled: _Compiled, signature: dict[str, Any], bound: Any, grid: Any) -> None:
    recording, metadata = current(), compiled.metadata
    columns = getattr(metadata, "tmem_size", None) or 0
    if recording.may_skip and (metadata.shared > shared_limit() or columns > _TENSOR_COLUMNS):
        raise Unusable
    if columns > _TENSOR_COLUMNS:
        why = f"but it needs {columns} columns of tensor memory, and a block has {_TENSOR_COLUMNS}"
        recording.fail(f"launches {metadata.name}", why)
    if getattr(metadata, "launch_pdl", False):
        recording.halt("programmatic dependent launch is not modelled")
    given = grid(dict(bound)) if callable(grid) else grid
    counts = [n if type(n) is sizes.Size else n.__index__() for n in given]
    blocks = [*counts, 1, 1][:3]
    blocks[0] *= metadata.num_ctas  # a program of Triton is a whole cluster
    passed = triton_arguments.passed(signature, bound, metadata)
    recording.name_from_frames(tensors_in([argument.value for argument in passed]))
    passed += triton_arguments.scratch(metadata, blocks)
    tensors = tensors_in([argument.value for argument in passed])
    for tensor in filter(is_host, tensors):
        name = recording.storage(tensor).describe(recording.places)["name"]
        recording.fail(f"passes {name} to {metadata.name}", "but it is on the CPU")
    if 0 in counts:
        return
    recording.add(
        "launch",
        tensors,
        index=_index_of(compiled),
        grid=blocks,
        cluster=[metadata.num_ctas, 1, 1] if metadata.num_ctas > 1 else [0, 0, 0],
        threads=32 * metadata.num_warps,
        shared=metadata.shared,
        is_cooperative=bool(getattr(metadata, "launch_cooperative_grid", False)),
        args=[argument.describe() for argument in passed],
        types=[argument.parameter_type() for argument in passed],
    )


def _index_of(compiled: _Compiled) -> int:
    """Return its place among the recording's kernels, and add it if it is new."""
    recording = current()
    for index, kernel in enumerate(recording.kernels):
        if kernel["ptx"] == compiled.ptx:
            return index
    places = Places(recording.listing)
    lines = [places.add(stack) for stack in compiled.stacks]
    described = {"ptx": compiled.ptx, "name": compiled.metadata.name}
    recording.kernels.append({**described, "origins": {**places.describe(), "lines": lines}})
    return len(recording.kernels) - 1


@dataclass
class _Handle:
    """What a launch or a warm-up returns, as far as programs use it to size their grids."""

    metadata: Any
    _kernel: Any
    _keywords: dict[str, Any]
    n_regs: int = 32
    n_spills: int = 0

    def _init_handles(self) -> None:
        """There is no GPU to load the kernel on."""

    def __getitem__(self, grid: Any) -> Any:
        def launch(*args: Any) -> Any:
            given = self._kernel.arg_names[: len(args)]
            keywords = {k: v for k, v in self._keywords.items() if k not in given}
            return _launch(self._kernel, *args, grid=grid, warmup=False, **keywords)

        return launch


class _DeviceProperties(UserDict[str, int]):
    """Only a program that reads the number of multiprocessors is tried with others."""

    def __init__(self, _device: object) -> None:
        super().__init__(max_shared_mem=shared_limit(), max_num_regs=REGISTERS, warpSize=32)
        self["multiprocessor_count"] = 0

    def __getitem__(self, key: str) -> int:
        is_count = key == "multiprocessor_count"
        return current().gpu_property("multiprocessors") if is_count else self.data[key]


_timing = halting("a kernel is timed, which needs a GPU")


class _Cublas:
    """Files make Triton's handle at their top level, and use it only to time their kernels."""

    def __init__(self, *_: Any) -> None:
        self.matmul = self.gemm = halting("Triton's own cuBLAS handle is not modelled")


_DRIVER = types.SimpleNamespace(
    utils=types.SimpleNamespace(get_device_properties=_DeviceProperties),
    get_current_target=lambda: GPUTarget("cuda", current().target.arch, 32),
    get_current_device=lambda: 0,
    get_current_stream=lambda _=None: 0,
    get_active_torch_device=lambda: CUDA,
    get_benchmarker=lambda: _timing,
    get_device_interface=_timing,
)


@contextlib.contextmanager
def recorded() -> Iterator[None]:
    with (
        mock.patch.object(JITFunction, "run", _launch),
        mock.patch.object(Autotuner, "run", tuning.run),
        mock.patch.object(triton.runtime.driver, "_active", _DRIVER),
        mock.patch.object(triton.testing.Mark, "run", _timing),
        mock.patch.object(nvidia.cublas, "CublasLt", _Cublas),
    ):
        yield
