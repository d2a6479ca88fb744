"""Python's values as the text of a pipeline. JSON is YAML."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any

from ._errors import PipelineError


def plain(value: Any) -> Any:
    """With nothing but what JSON has."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(float(value))
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type):  # such as numpy.float32
        return value.__name__
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if "dtype" in type(value).__name__.lower():
        return str(value).removeprefix("torch.")
    raise PipelineError(f"a pipeline cannot hold {value!r}, which is a {type(value).__name__}")


def to_yaml(value: Any, indent: int | None = None) -> str:
    return json.dumps(plain(value), ensure_ascii=False, indent=indent)


def to_setting(name: str, value: Any) -> str:
    """As for `--set`, which takes text as it stands."""
    value = plain(value)
    return f"{name}={value if isinstance(value, str) else to_yaml(value)}"
