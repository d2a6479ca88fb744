"""A pipeline's programs, one for each set of input types, and the call that runs them."""

import functools
import os
import sys
import weakref
from collections.abc import Sequence
from typing import Any

from . import _native, _plugins
from ._arrays import HOST, ArrayType, Library, any_has_a_device, describe_all, gpu_among, library_of
from ._errors import CheckError

MOST_PROGRAMS = 64


def is_tracing() -> bool:
    """Whether torch.compile is, in which case arrays have no data."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


class Compiled:
    def __init__(self, request: _native.Request, library: Library, gpu: int) -> None:
        self.gpu = gpu if library.has_gpu_arrays else HOST
        self.waits = self.gpu != HOST and not library.shows_its_stream
        self.program = _native.Program(request, self.gpu)
        self.allocators = [
            library.allocator(*output, self.gpu) for output in self.program.outputs()
        ]


class Runner:
    by_token: "weakref.WeakValueDictionary[str, Runner]" = weakref.WeakValueDictionary()

    def __init__(
        self, pipeline: _native.Pipeline, device: str | None, impl: str | None, fuse: bool
    ) -> None:
        self.output_names = tuple(pipeline.output_names())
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
            return Compiled(request(names, types, has_arrays), library, gpu_among(types))

        self.request, self._compiled = request, compiled

    def compile(
        self, names: tuple[str, ...], types: tuple[ArrayType, ...], library: Library
    ) -> Compiled:
        return self._compiled(names, types, library, True, _plugins.generation)

    def run(self, names: tuple[str, ...], arrays: Sequence[Any]) -> dict[str, Any]:
        try:
            # The usual call has one library's arrays, and each microsecond of it counts.
            kind = type(arrays[0])
            library = library_of(kind)
            operands = [library.describe(array) for array in arrays if type(array) is kind]
            has_arrays = is_usual = library.has_gpu_arrays and len(operands) == len(arrays)
        except Exception:
            is_usual = False  # the general way names the array at fault
        if not is_usual:
            library, operands = describe_all(names, arrays)
            has_arrays = any_has_a_device(arrays)
        types = tuple([operand[0] for operand in operands])
        compiled = self._compiled(names, types, library, has_arrays, _plugins.generation)

        results = [allocate() for allocate in compiled.allocators]
        stream = 0 if compiled.gpu == HOST else library.stream(compiled.gpu)
        outcome = compiled.program.run(operands, [*map(library.address, results)], stream)
        if compiled.waits:
            _native.wait(compiled.gpu, stream)
        if outcome is None:
            return dict(zip(self.output_names, results))

        failures, lengths = outcome
        named = {
            name: library.first_rows(result, length)
            if result.ndim and length < len(result)
            else result
            for name, result, length in zip(self.output_names, results, lengths)
        }
        if failures:
            raise CheckError(failures, named)
        return named
