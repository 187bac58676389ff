"""Stands in for Triton's autotuner, whose timing runs are part of a program's first call."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from triton.compiler.errors import CompileTimeAssertionFailure

from . import sizes
from .number import Number
from .recording import Unusable, current
from .tensors import tensors_in


def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """Take the configuration that this run is for. The tuner keeps one for each key."""
    recording = current()
    tuner.nargs = named = dict(zip(tuner.arg_names, args, strict=False))
    given = {**named, **kwargs}
    keys = [_key(given[name]) for name in tuner.keys if name in given]
    key = (tuner, *keys, *(tensor.dtype for tensor in tensors_in(given)))
    configs = tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs
    try:
        if recording.is_loading:
            config = configs[0]
        elif (config := recording.choices.chosen.get(key)) is None:
            texts = [f"{tuner.base_fn.__name__} with {describe(config)}" for config in configs]
            config = recording.choices.chosen[key] = configs[recording.choices.choose(texts)]
            if recording.choices.timing_runs and len(configs) > 1:
                config = recording.choices.chosen[key] = _time(tuner, configs, args, kwargs)
        tuner.best_config = config
        if config.pre_hook:
            config.pre_hook({**given, **config.all_kwargs()})
        return _launch(tuner, config, args, kwargs)
    finally:
        tuner.nargs = None


def _key(value: object) -> str | None:
    """Sizes that are equal only by chance get a choice each, which covers their sharing one."""
    is_data = type(value) is Number or isinstance(value, torch.Tensor)
    return None if is_data else str(sizes.keyed(value))


def _launch(tuner: Any, config: Any, args: Any, kwargs: Any) -> Any:
    try:
        return tuner.fn.run(*args, **kwargs, **config.all_kwargs())
    except CompileTimeAssertionFailure:
        if current().choices.may_skip:
            raise Unusable from None
        raise


def _time(tuner: Any, configs: list[Any], args: Any, kwargs: Any) -> Any:
    """The tuner's hooks carry out reset_to_zero and restore_value."""

    def arguments(config: Any) -> dict[str, Any]:
        return {**tuner.nargs, **kwargs, **config.all_kwargs()}

    def attempt(config: Any) -> bool:
        given, has_run = arguments(config), False
        if config.pre_hook:
            config.pre_hook(given)
        tuner.pre_hook(given)
        with contextlib.suppress(Unusable):
            _launch(tuner, config, args, kwargs)
            has_run = True
        tuner.post_hook(given, exception=None)
        return has_run

    return time(configs, attempt, lambda best: tuner.pre_hook(arguments(best), reset_only=True))


def time(configs: list[Any], attempt: Callable[[Any], bool], finish: Callable[[Any], None]) -> Any:
    """Run every configuration as a tuner does to time it, and return the one that then runs.

    How often a tuner repeats a kernel depends on the clock, so the verifier asks for two counts,
    one odd and one even.
    """
    recording, first = current(), len(current().events)
    if not (usable := list(filter(attempt, configs))):
        raise Unusable
    for _ in range(recording.choices.timing_runs - 1):
        attempt(usable[-1])
    finish(usable[0])
    for event in recording.events[first:]:
        event.is_timing = True
    return usable[0]


def describe(config: Any) -> str:
    settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
    if config.num_ctas > 1:
        settings["num_ctas"] = config.num_ctas
    return ", ".join(f"{name}={value}" for name, value in settings.items())
