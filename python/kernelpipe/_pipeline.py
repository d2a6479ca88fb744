"""A pipeline as a function of arrays."""

import os
from collections.abc import Mapping
from typing import Any

from . import _native, _plugins
from ._arrays import Operand, any_has_a_device, describe_all, stream_for
from ._errors import PipelineError
from ._reports import Report
from ._runner import Runner, is_tracing
from ._yaml import to_setting, to_yaml


def runner_of(token: str, names: tuple[str, ...]) -> tuple[Runner, tuple[str, ...]]:
    return Runner.by_token[token], names


class Pipeline:
    """A pipeline file, or a dict shaped like one. Call it with arrays in place of its inputs.

    It runs where the arrays are, unless `device` says otherwise. The options are the command's
    `--set`, `--device`, `--impl`, `--no-fuse` and `--output-dir`.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | Mapping[str, Any],
        params: Mapping[str, Any] | None = None,
        *,
        device: object = None,
        impl: str | None = None,
        fuse: bool = True,
        output_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(source, Mapping):
            self.name, text = "<pipeline>", to_yaml(source, indent=1)
        elif isinstance(source, str | os.PathLike):
            self.name, text = os.fspath(source), None
        else:
            raise PipelineError(f"a pipeline is a path or a dict, not a {type(source).__name__}")
        settings = [to_setting(name, value) for name, value in (params or {}).items()]
        folder = None if output_dir is None else os.fspath(output_dir)
        pipeline = _native.Pipeline(self.name, text, settings, folder)
        self._runner = Runner(pipeline, None if device is None else str(device), impl, fuse)
        self._token = self._runner.token
        self._shortcut = self._runner.shortcuts.run_named

    def __repr__(self) -> str:
        return f"Pipeline({self.name!r})"

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        """Gives an array for each name under `outputs`, of the first array's library."""
        if is_tracing():
            from ._tracing import trace

            return trace(runner_of, (self._token, tuple(inputs)), tuple(inputs.values()))
        return self._shortcut(inputs) or self._runner.run(tuple(inputs), tuple(inputs.values()))

    def check(self, /, **inputs: Any) -> Report:
        """Shows the plan for such arrays, and runs nothing."""
        return Report(*_native.check(self._request(inputs)[0]))

    def bench(self, options: Mapping[str, bool] | None = None, /, **inputs: Any) -> Report:
        """Checks and times every implementation of every step, then the whole pipeline.

        `options` may set "whole" and "configs", which are the command's flags.
        """
        flags = dict.fromkeys(("whole", "configs"), False) | dict(options or {})
        if len(flags) > 2:
            raise PipelineError(f"bench takes the options whole and configs, not {[*flags][2]}")
        return Report(*_native.bench(*self._request(inputs), *map(bool, flags.values())))

    def tune(self, /, **inputs: Any) -> Report:
        """Measures each step's candidates, and remembers the winners for `auto`."""
        try:
            return Report(*_native.tune(self._request(inputs)[0]))
        finally:
            _plugins.note_change()

    def _request(self, inputs: dict[str, Any]) -> tuple[_native.Request, list[Operand], int]:
        names, arrays = list(inputs), list(inputs.values())
        library, operands = describe_all(names, arrays)
        types = [operand[0] for operand in operands]
        request = self._runner.request(names, types, any_has_a_device(arrays))
        return request, operands, stream_for(library, operands)
