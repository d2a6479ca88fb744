#!/usr/bin/env python3
"""Time correlate beside CuPy's ndimage.correlate, and print a Markdown table in Gcell/s."""

import argparse
import math
from dataclasses import dataclass

import cupy
from cupyx.scipy import ndimage
from ours import Json, looped_ms, print_table, random_input

IMPLS = ["naive", "shared", "tuned"]


@dataclass(frozen=True)
class Case:
    grid: tuple[int, ...]
    weights: tuple[int, ...]  # on the grid's first axes
    dtype: str = "float32"

    def cupy_ms(self, calls: int = 5) -> float:
        grid = cupy.random.rand(*self.grid, dtype=self.dtype)
        weights, result = cupy.random.rand(*self.weights, dtype=self.dtype), cupy.empty_like(grid)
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
    Case((201, 203, 199), (5, 5, 5)),
    Case((10_000_001,), (64,)),
]


def inputs_and_steps() -> tuple[Json, list[Json]]:
    inputs, steps = {}, []
    for i, case in enumerate(CASES):
        inputs[f"u{i}"] = random_input(case.grid, case.dtype)
        inputs[f"w{i}"] = random_input(case.weights, case.dtype)
        inputs[f"w{i}"]["high"] = 2 / math.prod(case.weights)  # so that they sum to about one
        step: Json = {"op": "correlate", "in": [f"u{i}", f"w{i}"], "out": f"u{i}"}
        step |= {"boundary": "reflect", "axes": list(range(len(case.weights)))}
        steps += [step | {"impl": impl} for impl in IMPLS]
    return inputs, steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    ours = iter(looped_ms(parser.parse_args().kernelpipe, *inputs_and_steps()))
    rows = []
    for case in CASES:
        times = [case.cupy_ms() if len(case.grid) == 2 else None] + [next(ours) for _ in IMPLS]
        grid, weights = (" x ".join(map(str, shape)) for shape in (case.grid, case.weights))
        rates = [f"{math.prod(case.grid) / ms / 1e6:.1f}" if ms else "" for ms in times]
        rows.append([grid, case.dtype, weights, *rates])
    print_table(["Grid", "dtype", "Weights"], ["CuPy", *IMPLS], rows)


if __name__ == "__main__":
    main()
