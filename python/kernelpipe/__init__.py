"""YAML pipelines of GPU kernels, on NumPy, PyTorch, JAX and CuPy arrays.

import kernelpipe as kp

c = kp.ops.matmul(a, b)
warm = kp.Pipeline("heat.yaml")(plate=u)["warm"]
"""

from . import _native
from ._errors import CheckError, DeviceError, Error, Note, PipelineError
from ._implementations import conformance, implementation
from ._ops import ops
from ._pipeline import Pipeline
from ._plugins import cmake_prefix_path, load_plugin
from ._reports import Report

__version__ = _native.version
__all__ = [
    "CheckError",
    "DeviceError",
    "Error",
    "Note",
    "Pipeline",
    "PipelineError",
    "Report",
    "cmake_prefix_path",
    "conformance",
    "implementation",
    "load_plugin",
    "ops",
]
