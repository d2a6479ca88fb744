#!/usr/bin/env python3
"""Time stencils that are not in the race, and print a Markdown table in Gcell/s.

On the GPU, tuned stands beside CuPy, and with --device cpu, cpu beside scipy.ndimage.correlate,
where those are installed. kernelpipe checks every answer that it times.
"""

import argparse
import importlib.util
import math
import statistics
import time
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from ours import Json, Weights, bench_steps, print_regret, print_table, random_input, star


@dataclass(frozen=True)
class Case:
    shape: tuple[int, ...]
    kind: str  # star, box or Gaussian
    radius: int
    boundary: str
    iterations: int
    dtype: str = "float32"
    source: bool = False
    axes: tuple[int, ...] = ()

    def weights(self) -> Weights:
        """Stars and boxes are random, so that no two weights are alike."""
        rank = len(self.axes or self.shape)
        if self.kind == "Gaussian":
            bell = np.exp(-(np.linspace(-2, 2, 2 * self.radius + 1) ** 2))
            weights = reduce(np.multiply.outer, [bell] * rank)
        else:
            weights = np.random.default_rng(1).uniform(2, 99, (2 * self.radius + 1,) * rank)
        if self.kind == "star":
            weights *= star(rank, self.radius) > 0
        return np.asarray(weights.round() if "int" in self.dtype else weights / weights.sum())

    def pipeline(self) -> Json:
        names = ["u", "source"] if self.source else ["u"]
        grid = {**random_input(self.shape, self.dtype), "high": 100}
        step = {"op": "stencil", "in": names, "out": "y", "weights": self.weights().tolist()}
        step |= {"boundary": self.boundary, "iterations": self.iterations}
        step |= {"axes": list(self.axes)} if self.axes else {}
        return {"inputs": dict.fromkeys(names, grid), "steps": [step]}

    def rate(self, ms: float) -> float:
        return math.prod(self.shape) * self.iterations / ms / 1e6

    def columns(self) -> list[str]:
        window = f"{self.kind}, radius {self.radius}"
        window += f", axes {list(self.axes)}" if self.axes else ""
        window += ", source" if self.source else ""
        shape = " x ".join(map(str, self.shape))
        return [shape, self.dtype, window, self.boundary, str(self.iterations)]


PLATE, CUBE = (5003, 4999), (301, 303, 299)

GPU_CASES = [
    Case((30_000_001,), "box", 1, "reflect", 37),
    Case((30_000_001,), "box", 4, "wrap", 37, "float64", source=True),
    Case((6000, 6000), "star", 1, "constant", 1),
    Case(PLATE, "star", 1, "nearest", 47),
    Case(PLATE, "star", 1, "fixed", 47, source=True),
    Case(PLATE, "box", 1, "wrap", 47, "int32"),
    Case(PLATE, "star", 2, "mirror", 23, "float64"),
    Case(PLATE, "star", 4, "reflect", 23),
    Case(PLATE, "box", 3, "constant", 7),
    Case(PLATE, "Gaussian", 4, "nearest", 7),
    Case((5004, 5000), "star", 1, "reflect", 23, "bfloat16"),
    Case((2999, 3001, 3), "box", 1, "mirror", 23, axes=(0, 1)),
    Case(CUBE, "star", 1, "wrap", 23),
    Case(CUBE, "star", 1, "fixed", 23, "float64", source=True),
    Case(CUBE, "box", 1, "nearest", 11, "int32"),
    Case(CUBE, "star", 3, "mirror", 11),
    Case(CUBE, "box", 2, "reflect", 3),
    Case((3001, 2999), "box", 16, "reflect", 1),
    Case((3001, 2999), "Gaussian", 16, "reflect", 1),
    Case((10_000_001,), "box", 100, "constant", 1),
    Case((101, 99), "box", 1, "nearest", 1001),
    Case((47, 49, 51), "star", 1, "constant", 301),
]

# FastStencil's own best sizes, and its Gcell/s when run for seconds on an H200.
FASTSTENCIL = {
    Case((11616, 11616), "star", 1, "nearest", 384, "float64"): 2062,
    Case((9504, 9504), "box", 1, "nearest", 384, "float64"): 1280,
    Case((12320, 12320), "star", 3, "nearest", 96, "float64"): 730,
    Case((8448, 8448), "box", 2, "nearest", 96, "float64"): 484,
    Case((9504, 9504), "box", 3, "nearest", 48, "float64"): 249,
    Case((2560, 216, 572), "star", 1, "nearest", 24, "float64"): 577,
    Case((2560, 220, 540), "box", 1, "nearest", 24, "float64"): 323,
}

CPU_CASES = [
    Case((4096, 4096), "star", 1, "constant", 100),
    Case((2003, 1999), "box", 2, "reflect", 23, "float64"),
    Case((201, 203, 199), "star", 1, "wrap", 23),
]


def peer_ms(case: Case, on_gpu: bool) -> float | None:
    """CuPy's or SciPy's time, scaled from a few iterations; None where it has no such step."""
    if case.source or case.axes or case.boundary == "fixed" or case.dtype == "bfloat16":
        return None
    if importlib.util.find_spec("cupy" if on_gpu else "scipy") is None:
        return None
    arrays: Any = importlib.import_module("cupy" if on_gpu else "numpy")
    ndimage = importlib.import_module("cupyx.scipy.ndimage" if on_gpu else "scipy.ndimage")
    grid = (100 * arrays.random.rand(*case.shape)).astype(case.dtype)
    weights, result = arrays.asarray(case.weights(), case.dtype), arrays.empty_like(grid)

    def seconds(iterations: int) -> float:
        start = time.perf_counter()
        for _ in range(iterations):
            ndimage.correlate(grid, weights, result, mode=case.boundary)
        if on_gpu:
            arrays.cuda.Device().synchronize()
        return time.perf_counter() - start

    seconds(1)  # compiles, and touches the memory
    iterations = 10 if on_gpu else 3
    return seconds(iterations) / iterations * case.iterations * 1e3


NAMES = ["Grid", "dtype", "Window", "Boundary", "Iterations"]


def against_faststencil(binary: str) -> None:
    pipelines = [case.pipeline() for case in FASTSTENCIL]
    steps = bench_steps(binary, pipelines, "--impl=tuned", "--sustain=2")
    rows, ratios = [], []
    for (case, theirs), results in zip(FASTSTENCIL.items(), steps, strict=True):
        burst, sustained = (case.rate(results["tuned"][key]) for key in ("ms", "sustained_ms"))
        ratios.append(sustained / theirs)
        rates = [f"{rate:.0f}" for rate in (theirs, burst, sustained)]
        rows.append([*case.columns(), *rates, f"{ratios[-1]:.2f}"])
    print_table(NAMES, ["FastStencil", "tuned, burst", "tuned, sustained", "Ratio"], rows)
    print(f"\nThe geometric mean is {statistics.geometric_mean(ratios):.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--faststencil", action="store_true", help="its seven windows, sustained")
    parser.add_argument("--configs", action="store_true", help="also judge the cost model's choice")
    parser.add_argument("--no-peers", action="store_true", help="our rates alone")
    args = parser.parse_args()
    if args.faststencil:
        against_faststencil(args.kernelpipe)
        return

    on_gpu = args.device == "cuda"
    cases, peer, impl = (GPU_CASES, "CuPy", "tuned") if on_gpu else (CPU_CASES, "SciPy", "cpu")
    flags = [f"--impl={impl}", *(["--configs"] if args.configs else [])]
    steps = bench_steps(args.kernelpipe, [c.pipeline() for c in cases], *flags, device=args.device)
    rows = []
    for case, results in zip(cases, steps, strict=True):
        times = [None if args.no_peers else peer_ms(case, on_gpu), results[impl]["ms"]]
        rates = [f"{case.rate(ms):.{1 if on_gpu else 2}f}" if ms else "" for ms in times]
        rows.append(case.columns() + rates)
    print_table(NAMES, [peer, impl], rows)
    if args.configs and on_gpu:
        print_regret(steps)


if __name__ == "__main__":
    main()
