"""Writes pipelines, and times them with `kernelpipe bench`."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Weights = NDArray[np.float64]
Results = dict[str, Json]  # of one step, by such names as "tuned" and "tuned depth=4"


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
    """Runs a command on a pipeline, by default with the result y, and returns what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "race.yaml")
        path.write_text(json.dumps({"outputs": {"y": "y.npy"}, **pipeline}))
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


def bench_steps(
    binary: str, pipelines: Sequence[Json], *flags: str, device: str = "cuda"
) -> list[Results]:
    """Times pipelines of one step each, all in one process."""

    def compile_ahead(pipeline: Json) -> None:
        kernelpipe(binary, "check", pipeline, "--device", device, "--impl", "tuned", "--compile")

    if device == "cuda":
        with ThreadPoolExecutor() as pool:
            list(pool.map(compile_ahead, pipelines))
    inputs: Json = {}
    steps = []
    for i, pipeline in enumerate(pipelines):
        (step,) = pipeline["steps"]
        inputs |= {f"{name}{i}": value for name, value in pipeline["inputs"].items()}
        steps.append(step | {"in": [f"{name}{i}" for name in step["in"]], "out": f"y{i}"})
    outputs = {step["out"]: f"{step['out']}.npy" for step in steps}
    merged = {"inputs": inputs, "steps": steps, "outputs": outputs}
    return [
        {" ".join(filter(None, (r["impl"], r["config"]))): r for r in step["results"]}
        for step in bench(binary, merged, *flags, device=device)["steps"]
    ]


def print_regret(steps: Sequence[Results]) -> None:
    """How far the cost model's choice is from the quickest configuration, which `tune` takes."""
    regrets = [
        results["tuned"]["ms"] / min(r["ms"] for r in results.values() if r["impl"] == "tuned") - 1
        for results in steps
    ]
    print(
        f"\nThe choice is slower than the best configuration by {statistics.mean(regrets):.1%} on "
        f"average, by at most {max(regrets):.1%}, and by over 5% in "
        f"{sum(regret > 0.05 for regret in regrets)} of {len(regrets)} cases."
    )


def print_table(
    names: Sequence[str], figures: Sequence[str], rows: Sequence[Sequence[str]]
) -> None:
    print(f"| {' | '.join([*names, *figures])} |\n{'|---' * len(names)}{'|--:' * len(figures)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def looped_ms(binary: str, inputs: Json, steps: list[Json], passes: int = 10) -> list[float]:
    """The time of each step, as a pass of a loop that follows a warm-up. Nothing is checked."""
    loops = [{"repeat": count, "steps": [step]} for step in steps for count in (2, passes)]
    pipeline: Json = {"inputs": {**inputs, "y": 0}, "steps": loops}
    pipeline["expect"] = {step["out"]: {"min": 0} for step in steps}
    report = json.loads(kernelpipe(binary, "run", pipeline, "--device", "cuda", "--json"))
    return [loop["ms"] / passes for loop in report["loops"][1::2]]
