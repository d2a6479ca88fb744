"""Python functions as implementations, and the conformance suite."""

import inspect
import os
import traceback
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

from . import _native, _plugins
from ._arrays import BFLOAT16, DTYPE_NAMES, DType, library_named
from ._errors import PipelineError
from ._ops import declaration, suggestion
from ._reports import Report
from ._yaml import plain

Function = TypeVar("Function", bound=Callable[..., Any])
LIBRARIES = {"cpu": ("numpy", "torch"), "cuda": ("torch", "cupy")}  # the first is the default


class TensorType(NamedTuple):
    dtype: str
    shape: tuple[int, ...]


def fingerprint(function: Callable[..., Any]) -> str:
    """Tells a tuning record whether it was made for this code."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return os.urandom(16).hex()


class Adapter:
    """What python/native/functions.cpp makes a plugin of."""

    def __init__(
        self,
        function: Callable[..., Any],
        operation: str,
        name: str,
        device: str,
        library: str,
        dtypes: Iterable[Any] | None,
        supports: Callable[..., bool] | None,
    ) -> None:
        self.function, self.supports, self.device = function, supports, device
        self.operation, self.name, self.library_name = operation, name, library
        self.library = library_named(library)
        self.plugin_name = f"python-{operation}-{name}-{device}".lower()
        self.summary = (inspect.getdoc(function) or "a Python function").splitlines()[0]
        self.fingerprint = fingerprint(function)

        names = set(DTYPE_NAMES.values() if dtypes is None else plain(list(dtypes)))
        for unknown in names.difference(DTYPE_NAMES.values()):
            raise PipelineError(
                f"no dtype '{unknown}'; {suggestion(str(unknown), DTYPE_NAMES.values())}"
            )
        self.dtypes = names if library == "torch" else names - {DTYPE_NAMES[BFLOAT16]}

        self.signature = inspect.signature(function)
        declared = [one["name"] for one in declaration(operation)["parameters"]]
        own = self.signature.parameters
        takes_any = any(one.kind is one.VAR_KEYWORD for one in own.values())
        if "out" not in own and not takes_any:
            raise PipelineError(f"{name} must write its result to a parameter called `out`")
        for key, one in own.items():
            if one.kind is one.KEYWORD_ONLY and key not in ("out", *declared):
                raise PipelineError(
                    f"{operation} has no parameter '{key}'; {suggestion(key, declared)}"
                )
        self.parameters = [key for key in declared if takes_any or key in own]

    def refusal(
        self, inputs: list[tuple[DType, list[int]]], outputs: list[tuple[DType, list[int]]]
    ) -> str:
        types = [TensorType(DTYPE_NAMES[dtype], tuple(shape)) for dtype, shape in inputs + outputs]
        for dtype, _ in types:
            if dtype not in self.dtypes:
                return f"it does not take {dtype}"
        try:
            self.signature.bind(*inputs, out=None, **dict.fromkeys(self.parameters))
        except TypeError:
            return f"it does not take {len(inputs)} inputs"
        if self.supports and not self.supports(*types[: len(inputs)]):
            return "its `supports` declines these inputs"
        return ""

    def explain(self, error: BaseException) -> str:
        frames = traceback.format_tb(error.__traceback__)[1:][-4:]
        return f"{self.name} raised {type(error).__name__}: {error}\n{''.join(frames)}".rstrip()

    def launch(
        self, inputs: list[Any], outputs: list[Any], values: dict[str, Any], stream: int
    ) -> None:
        out = outputs[0] if len(outputs) == 1 else tuple(outputs)
        keywords = {key: values.get(key) for key in self.parameters}
        if self.library_name == "numpy":
            for array in inputs:
                array.flags.writeable = False
        with self.library.using_stream(stream) if self.device == "cuda" else nullcontext():
            returned = self.function(*inputs, out=out, **keywords)
        if hasattr(returned, "shape") and returned is not out:
            raise TypeError(f"{self.name} returned an array; it must write its result to `out`")


def implementation(
    operation: str,
    *,
    name: str | None = None,
    device: str = "cpu",
    library: str | None = None,
    dtypes: Iterable[Any] | None = None,
    supports: Callable[..., bool] | None = None,
) -> Callable[[Function], Function]:
    """Makes `function(*inputs, out, **parameters)` an implementation, in place of any earlier one
    of its name. `auto` takes it only after `tune`.

    Its keyword parameters are those of the operation that it understands. `supports` gets the
    `dtype` and `shape` of each input, and may decline them.
    """
    if device not in LIBRARIES:
        raise PipelineError(f"an implementation runs on cpu or cuda, not '{device}'")
    if library not in (None, *LIBRARIES[device]):
        raise PipelineError(
            f"on {device}, `library` is {' or '.join(LIBRARIES[device])}, not '{library}'"
        )

    def register(function: Function) -> Function:
        adapter = Adapter(
            function,
            operation,
            name or function.__name__,
            device,
            library or LIBRARIES[device][0],
            dtypes,
            supports,
        )
        for taken in declaration(operation)["implementations"]:
            if (taken["name"], taken["device"]) == (adapter.name.lower(), device) and taken[
                "plugin"
            ] != adapter.plugin_name:
                raise PipelineError(
                    f"{operation} already has a '{adapter.name}', from the plugin {taken['plugin']}"
                )
        _native.add_function(adapter, device == "cuda")
        _plugins.note_change()
        return function

    return register


def conformance(
    operation: str, *, impl: str | None = None, device: str | None = None, seed: int = 1
) -> Report:
    """Checks an operation's implementations against its reference, as `kernelpipe plugin check`
    does, but in this process."""
    return Report(*_native.conformance(operation, impl, device, seed))
