"""The plugins of this process."""

import functools
import json
import os
from pathlib import Path
from typing import Any

from . import _native

# Plans made before a change to the plugins, or to what `tune` has recorded, are not used after it.
generation = 0

cmake_prefix_path = str(Path(__file__).parent)
"""For CMAKE_PREFIX_PATH, to build a plugin or a C++ program against this package."""


def note_change() -> None:
    global generation
    generation += 1
    operations.cache_clear()
    _native.forget_shortcuts()


@functools.cache
def operations() -> dict[str, dict[str, Any]]:
    """By name, as `kernelpipe ops --json` lists them."""
    return {entry["name"]: entry for entry in json.loads(_native.ops()[1])["operations"]}


def load_plugin(library: str | os.PathLike[str]) -> None:
    """Adds a plugin's operations and implementations. It wins any clash of names."""
    _native.load_plugin(os.fspath(library))
    note_change()
