"""Writes pipelines, and times them with `kernelpipe bench`."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Weights = NDArray[np.float64]


class BenchError(Exception):
    """kernelpipe failed, or found an implementation's answer wrong."""


def random_input(shape: Sequence[int], dtype: str, kind: str = "uniform") -> Json:
    return {"shape": list(shape), "dtype": dtype, "random": kind}


def star(rank: int, radius: int = 1) -> Weights:
    """Weights of a diffusion stencil along the axes; they sum to one."""
    weights = np.zeros((2 * radius + 1,) * rank)
    for axis in range(rank):
        line = (radius,) * axis + (slice(None),) + (radius,) * (rank - axis - 1)
        weights[line] = 0.6 / (2 * radius * rank)
    weights[(radius,) * rank] = 0.4
    return weights


def kernelpipe(binary: str, command: str, pipeline: Json, *flags: str) -> str:
    """Runs a command on a pipeline whose result is named y, and returns what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "race.yaml")
        path.write_text(json.dumps({**pipeline, "outputs": {"y": "y.npy"}}))
        arguments = [binary, command, str(path), "--output-dir", folder, *flags]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"kernelpipe exited {done.returncode}: {done.stderr.strip()[:300]}")
    return done.stdout


def bench(binary: str, pipeline: Json, *flags: str, device: str = "cuda") -> Json:
    report: Json = json.loads(
        kernelpipe(binary, "bench", pipeline, "--device", device, "--json", *flags)
    )
    return report


def looped_ms(binary: str, inputs: Json, steps: list[Json], passes: int = 10) -> list[float]:
    """The time of each step, as a pass of a loop that follows a warm-up. Nothing is checked."""
    loops = [{"repeat": count, "steps": [step]} for step in steps for count in (2, passes)]
    pipeline: Json = {"inputs": {**inputs, "y": 0}, "steps": loops}
    pipeline["expect"] = {step["out"]: {"min": 0} for step in steps}
    report = json.loads(kernelpipe(binary, "run", pipeline, "--device", "cuda", "--json"))
    return [loop["ms"] / passes for loop in report["loops"][1::2]]
