"""Exceptions and warnings. Their text is what the command would print."""

import inspect
import warnings
from typing import Any


class Error(Exception):
    """The base of all that kernelpipe raises."""


class PipelineError(Error):
    """A mistake in a pipeline, a data file or an argument."""


class DeviceError(Error):
    """The machine or a plugin failed."""


class CheckError(Error):
    """An `expect` or a `while` was not met. `results` is what the call would have returned."""

    def __init__(self, text: str, results: dict[str, Any] | None = None) -> None:
        super().__init__(text)
        self.results = results or {}


class Note(UserWarning):
    """A remark that is not an error."""


def warn(text: str) -> None:
    """Points at the line that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text.removeprefix("warning: "), Note, stacklevel=level)
