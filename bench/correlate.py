#!/usr/bin/env python3
"""Time correlate beside CuPy's ndimage.correlate, and print a Markdown table in Gcell/s.

kernelpipe checks every answer that it times.
"""

import argparse
import math
from dataclasses import dataclass

import cupy
from cupyx.scipy import ndimage
from ours import Json, bench, random_input

IMPLS = ["naive", "shared", "tuned"]


@dataclass(frozen=True)
class Case:
    grid: tuple[int, ...]
    weights: tuple[int, ...]  # on the grid's first axes
    dtype: str = "float32"

    def cupy_ms(self, calls: int = 5) -> float:
        grid = cupy.random.rand(*self.grid, dtype=self.dtype)
        shape = self.weights + (1,) * (len(self.grid) - len(self.weights))
        weights, result = cupy.random.rand(*shape, dtype=self.dtype), cupy.empty_like(grid)
        events = [cupy.cuda.Event() for _ in range(calls + 1)]
        for event in events:  # the first call compiles
            ndimage.correlate(grid, weights, result, mode="reflect")
            event.record()
        events[-1].synchronize()
        return float(min(map(cupy.cuda.get_elapsed_time, events, events[1:])))


CASES = [
    *(Case((4096, 4096), (side, side)) for side in (3, 5, 8, 15, 31)),
    Case((3001, 2999), (9, 9), "float64"),
    Case((1080, 1920, 3), (7, 7)),
    Case((512, 512), (3, 3)),
    Case((201, 203, 199), (5, 5, 5)),
    Case((10_000_001,), (64,)),
]


def pipeline() -> Json:
    inputs, steps = {}, []
    for i, case in enumerate(CASES):
        inputs[f"u{i}"] = random_input(case.grid, case.dtype)
        inputs[f"w{i}"] = random_input(case.weights, case.dtype)
        step = {"op": "correlate", "in": [f"u{i}", f"w{i}"], "out": "y", "boundary": "reflect"}
        steps.append(step | {"axes": list(range(len(case.weights)))})
    return {"inputs": inputs, "steps": steps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    binary = parser.parse_args().kernelpipe
    print(f"| Grid | dtype | Weights | CuPy | {' | '.join(IMPLS)} |\n{'|---' * 3}{'|--:' * 4}|")
    report = bench(binary, pipeline(), "--impl", ",".join(reversed(IMPLS)))
    for case, step in zip(CASES, report["steps"], strict=True):
        ours = {result["impl"]: result["ms"] for result in step["results"]}
        times = [case.cupy_ms()] + [ours[impl] for impl in IMPLS]
        grid, weights = (" x ".join(map(str, shape)) for shape in (case.grid, case.weights))
        rates = [f"{math.prod(case.grid) / ms / 1e6:.1f}" for ms in times]
        print(f"| {' | '.join([grid, case.dtype, weights, *rates])} |", flush=True)


if __name__ == "__main__":
    main()
