"""Each operation as a function: a pipeline of one step."""

import difflib
import string
from typing import Any

from . import _native, _plugins
from ._errors import PipelineError
from ._runner import Runner, is_tracing
from ._yaml import plain, to_yaml

MOST_PIPELINES = 128  # of one operation
Names = tuple[str, ...]


def declaration(name: str) -> dict[str, Any]:
    known = _plugins.operations()
    if name.lower() not in known:
        raise PipelineError(f"no plugin has an operation '{name}'; {suggestion(name, known)}")
    return known[name.lower()]


def suggestion(word: str, known: Any) -> str:
    near = difflib.get_close_matches(word, known, n=1)
    return f"did you mean '{near[0]}'?" if near else f"there are {', '.join(known) or 'none'}"


class Operation:
    """Takes the inputs in order, or one dict that names them, and the parameters as keywords."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._runners: dict[tuple[Names | int, str], tuple[Runner, Names]] = {}

    def __repr__(self) -> str:
        entry = declaration(self.name)
        inputs = [*entry["inputs"], *(f"{one['name']}=" for one in entry["parameters"])]
        return f"{self.name}({', '.join(inputs)}): {entry['summary']}"

    def __call__(self, /, *arrays: Any, **parameters: Any) -> Any:
        given: Names | int = len(arrays)
        if given == 1 and isinstance(arrays[0], dict):
            given, arrays = tuple(arrays[0]), tuple(arrays[0].values())
        if is_tracing():
            from ._tracing import trace

            results = trace(runner_of, (self.name, given, parameters), arrays)
        else:
            key = given, repr(parameters) if parameters else ""
            runner, names = self._runners.get(key) or self.prepare(given, parameters)
            results = runner.shortcuts.run(names, arrays) or runner.run(names, arrays)
        return results.popitem()[1] if len(results) == 1 else tuple(results.values())

    def prepare(self, given: Names | int, parameters: dict[str, Any]) -> tuple[Runner, Names]:
        # An array's repr leaves elements out, so only plain values may stand for themselves.
        settings = plain(parameters)
        key = given, repr(settings) if settings else ""
        found = self._runners.get(key) or self._read(given, settings)
        self._runners[key] = found
        for oldest in list(self._runners)[:-MOST_PIPELINES]:
            self._runners.pop(oldest, None)
        return found

    def _read(self, given: Names | int, settings: dict[str, Any]) -> tuple[Runner, Names]:
        entry = declaration(self.name)
        names = given if isinstance(given, tuple) else default_names(entry, given)
        results = [f"result_{i}" for i in range(entry["outputs"])]
        for key in {"op", "in", "out"} & settings.keys():
            raise PipelineError(f"kp.ops.{self.name} takes no `{key}`")
        parameters = {key: value for key, value in settings.items() if value is not None}
        step = {"op": self.name, **parameters, "in": names, "out": results}
        text = f"inputs: {to_yaml(dict.fromkeys(names, 'given'))}\nsteps:\n  - {to_yaml(step)}\n"
        pipeline = _native.Pipeline(
            f"<kp.ops.{self.name}>", text + f"outputs: {to_yaml(results)}\n", [], None
        )
        return Runner(pipeline, None, None, True), names


def default_names(entry: dict[str, Any], count: int) -> Names:
    """The operation's own, and then letters."""
    own = [name.rstrip("?") for name in entry["inputs"] if name != "..."]
    letters = [*string.ascii_lowercase[len(own) :], *(f"input_{i}" for i in range(26, count))]
    return tuple(own + [name + "_" * (name in own) for name in letters])[:count]


def runner_of(name: str, given: Names | int, parameters: dict[str, Any]) -> tuple[Runner, Names]:
    return Operation(name).prepare(given, parameters)


class Operations:
    """Every plugin's operations, by name: `ops.matmul(a, b, precision="tf32")`."""

    def __getattr__(self, name: str) -> Operation:
        if name.startswith("_"):
            raise AttributeError(name)
        if is_tracing():
            return Operation(name)
        try:
            declaration(name)
        except PipelineError as error:
            raise UnknownOperation(*error.args) from None
        operation = self.__dict__[name] = Operation(name)
        return operation

    def __dir__(self) -> list[str]:
        return list(_plugins.operations())

    def __repr__(self) -> str:
        return _native.ops()[0].rstrip()


class UnknownOperation(PipelineError, AttributeError):
    pass


ops = Operations()
