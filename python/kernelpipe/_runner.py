"""A pipeline's programs, one for each set of input types, and the call that runs them."""

import functools
import os
import sys
import weakref
from collections.abc import Sequence
from typing import Any

from . import _native, _plugins
from ._arrays import (
    HOST,
    ArrayType,
    Library,
    Operand,
    any_has_a_device,
    describe_all,
    gpu_among,
)
from ._errors import CheckError

MOST_PROGRAMS = 64


def is_tracing() -> bool:
    """Whether torch.compile is, in which case arrays have no data."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


class Compiled:
    def __init__(
        self, request: _native.Request, names: tuple[str, ...], library: Library, gpu: int
    ) -> None:
        self.names, self.library = names, library
        self.gpu = gpu if library.has_gpu_arrays else HOST
        self.program = _native.Program(request, self.gpu)
        self.allocators = [
            library.allocator(*output, self.gpu) for output in self.program.outputs()
        ]
        self.quick_allocators = library.allocators_for_shortcut(self.program, self.gpu)

    def run(self, operands: list[Operand]) -> dict[str, Any]:
        library = self.library
        results = {name: allocate() for name, allocate in zip(self.names, self.allocators)}
        stream = 0 if self.gpu == HOST else library.stream(self.gpu)
        outcome = self.program.run(operands, [*map(library.address, results.values())], stream)
        if self.gpu != HOST and not library.shows_its_stream:
            _native.wait(self.gpu, stream)
        return results if outcome is None else self.conclude(results, outcome)

    def conclude(self, results: dict[str, Any], outcome: tuple[str, list[int]]) -> dict[str, Any]:
        failures, lengths = outcome
        for name, length in zip(self.names, lengths):
            if results[name].ndim and length < len(results[name]):
                results[name] = self.library.first_rows(results[name], length)
        if failures:
            raise CheckError(failures, results)
        return results


class Runner:
    by_token: "weakref.WeakValueDictionary[str, Runner]" = weakref.WeakValueDictionary()

    def __init__(
        self, pipeline: _native.Pipeline, device: str | None, impl: str | None, fuse: bool
    ) -> None:
        self.shortcuts = _native.Shortcuts()
        self.output_names = outputs = tuple(pipeline.output_names())
        self.token = os.urandom(16).hex()
        self.by_token[self.token] = self

        # These hold no reference to self, so that the memory goes when the pipeline does.
        def request(
            names: Sequence[str], types: Sequence[ArrayType], has_arrays: bool
        ) -> _native.Request:
            return _native.Request(
                pipeline, names, types, device or (None if has_arrays else "auto"), impl, fuse
            )

        @functools.lru_cache(MOST_PROGRAMS)
        def compiled(
            names: tuple[str, ...],
            types: tuple[ArrayType, ...],
            library: Library,
            has_arrays: bool,
            generation: int,
        ) -> Compiled:
            return Compiled(request(names, types, has_arrays), outputs, library, gpu_among(types))

        self.request, self._compiled = request, compiled

    def compile(
        self, names: tuple[str, ...], types: tuple[ArrayType, ...], library: Library
    ) -> Compiled:
        return self._compiled(names, types, library, True, _plugins.generation)

    def run(self, names: tuple[str, ...], arrays: tuple[Any, ...]) -> dict[str, Any]:
        """The long way, which leaves a shortcut for the next such call if it can."""
        library, operands = describe_all(names, arrays)
        types = tuple([operand[0] for operand in operands])
        compiled = self._compiled(
            names, types, library, any_has_a_device(arrays), _plugins.generation
        )
        if compiled.quick_allocators:
            self.shortcuts.add(names, compiled, compiled.quick_allocators)
        return compiled.run(operands)
