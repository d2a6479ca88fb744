"""A pipeline as an operator that torch.compile can trace."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ._arrays import library_named
from ._errors import PipelineError
from ._runner import Runner
from ._torch import type_of

# A compiled graph knows a pipeline only by its token, and may run at any time.
traced: dict[str, Runner] = {}


@torch.library.custom_op("kernelpipe::run", mutates_args=())
def run(token: str, names: str, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    runner, arguments = traced[token], (tuple(names.split()), tuple(tensors))
    return list((runner.shortcuts.run(*arguments) or runner.run(*arguments)).values())


@run.register_fake
def _(token: str, names: str, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    # A plan is for fixed sizes, and int() tells torch.compile so.
    types = tuple(
        (dtype, tuple(map(int, shape)), gpu) for dtype, shape, gpu in map(type_of, tensors)
    )
    compiled = traced[token].compile(tuple(names.split()), types, library_named("torch"))
    return [allocate() for allocate in compiled.allocators]


Finder = Callable[..., tuple[Runner, tuple[str, ...]]]


@torch.compiler.assume_constant_result
def enrol(find: Finder, *key: Any) -> tuple[str, str, str]:
    runner, names = find(*key)
    traced[runner.token] = runner
    return runner.token, " ".join(names), " ".join(runner.output_names)


def fixed(value: Any) -> Any:
    """Has torch.compile take numbers as they are now, and compile again for others."""
    if isinstance(value, dict):
        return {key: fixed(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return tuple(fixed(item) for item in value)
    return guard_scalar(value) if isinstance(value, (int, float)) else value


def trace(find: Finder, key: Sequence[Any], arrays: Sequence[Any]) -> dict[str, Any]:
    """`find(*key)` gives the runner and the arrays' names. It is called once, outside the graph."""
    token, names, outputs = enrol(find, *fixed(key))
    for name, array in zip(names.split(), arrays):
        if isinstance(array, torch.Tensor) and array.requires_grad:
            raise PipelineError(f"'{name}' cannot be used: it requires grad; detach it")
    tensors = [
        array
        if isinstance(array, torch.Tensor)
        else torch.tensor(array, dtype=torch.int64 if isinstance(array, int) else torch.float64)
        for array in arrays
    ]
    return dict(zip(outputs.split(), torch.ops.kernelpipe.run(token, names, tensors)))
