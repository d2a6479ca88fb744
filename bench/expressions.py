"""Times rows, views and gathers against a copy of as many bytes, all in one run."""

import argparse
import json
import math
from collections.abc import Iterator
from typing import NamedTuple

from ours import Json, kernelpipe

BYTES = {"bfloat16": 2, "float32": 4, "float64": 8}


class Case(NamedTuple):
    name: str
    dtype: str
    inputs: dict[str, list[int]]
    steps: list[Json]
    written: float = 1  # the result's size over the first input's


def step(op: str, reads: str, out: str = "y", **parameters: object) -> Json:
    return {"op": op, "in": reads.split(), "out": out, **parameters}


def softmax(dtype: str, shape: list[int], axis: int = -1) -> Case:
    steps = [
        step("reduce", "x", "top", kind="max", axis=axis, keepdims=True),
        step("reduce", "x top", "total", expr="exp(x - top)", axis=axis, keepdims=True),
        step("map", "x top total", expr="exp(x - top) / total"),
    ]
    return Case(f"softmax, axis {axis}", dtype, {"x": shape}, steps)


def layer_norm(dtype: str, shape: list[int]) -> Case:
    mean = {"kind": "mean", "axis": -1, "keepdims": True}
    steps = [
        step("reduce", "x h", "mu", expr="x + h", **mean),
        step("reduce", "x h mu", "v", expr="(x + h - mu)^2", **mean),
        step("map", "x h mu v g", expr="(x + h - mu) / sqrt(v + 1e-12) * g"),
    ]
    return Case("layer norm of a sum", dtype, {"x": shape, "h": shape, "g": shape[-1:]}, steps)


def cases(size: int) -> Iterator[Case]:
    side = math.isqrt(size) // 64 * 64
    even, odd = [side, side], [side - 1, side - 1]
    yield Case("copy", "float32", {"x": even}, [step("map", "x", expr="-x")])
    for length in (3, 33, 256, 1000, 4096, 16384, 32768, 50257, 131072, 500000):
        yield softmax("float32", [max(size // length, 1), length])
    for dtype in ("bfloat16", "float64"):
        for length in (256, 4096):
            yield softmax(dtype, [size // length, length])
    for length in (9, 64, 1000):
        yield softmax("float32", [length, size // length // 4 * 4], axis=0)
    for dtype in ("float32", "bfloat16"):
        for length in (384, 4096):
            yield layer_norm(dtype, [size // length, length])
    argmin = [step("reduce", "x", kind="argmin", axis=1)]
    yield Case("argmin, axis 1", "float32", {"x": [size // 256, 256]}, argmin, 1 / 128)
    added = [step("transpose", "x", "t"), step("map", "t h", expr="t + h")]
    for dtype, shape in (
        ("float32", even),
        ("bfloat16", even),
        ("float64", even),
        ("float32", odd),
    ):
        yield Case("transpose, then add", dtype, {"x": shape, "h": shape}, added)
    for name, expression in (
        ("shift", "shift(x, -1, 2)"),
        ("at, shifted", "at(x, index(0) - 1, index(1) + 2)"),
        ("at, flipped", "at(x, index(0), size(1) - index(1))"),
        ("at, by a row's offset", "at(x, index(0), index(1) - index(0) % 3)"),
    ):
        yield Case(name, "float32", {"x": even}, [step("map", "x", expr=expression, shape=even)])
    weights = [[1, 2, 1], [2, 4, 2], [1, 2, 1]]
    coarse = [step("stencil", "x", "r", weights=weights), step("slice", "r", index="1::2, 1::2")]
    yield Case("restriction", "float64", {"x": odd}, coarse, 1 / 4)
    corners = (
        f"at(c, (index(0) - {i}) // 2, (index(1) - {j}) // 2)" for i in (0, 1) for j in (0, 1)
    )
    fine = [step("map", "x c", expr=f"x + ({' + '.join(corners)}) / 4")]
    yield Case("prolongation", "float64", {"x": odd, "c": [side // 2 - 1] * 2}, fine)
    yield Case(
        "concat, axis 1", "float32", {"x": even, "h": even}, [step("concat", "x h", axis=1)], 2
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", required=True, help="the program")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=int, default=2**27, help="elements of each case")
    parser.add_argument("--passes", type=int, default=20)
    parser.add_argument("--no-fuse", action="store_true")
    parser.add_argument("words", nargs="*", help="only the cases whose name has one")
    options = parser.parse_args()

    words = [*options.words, "copy"] if options.words else [""]
    chosen = [case for case in cases(options.size) if any(word in case.name for word in words)]
    steps: list[Json] = []
    for case in chosen:
        # Made in turn, so that the cases share their memory.
        for seed, (name, shape) in enumerate(case.inputs.items()):
            steps.append(
                step("map", "", name, expr=f"uniform({seed})", shape=shape, dtype=case.dtype)
            )
        steps.append({"repeat": options.passes, "steps": case.steps})
    steps.append(step("map", "", expr="0"))
    flags = ["--device", options.device, "--json"] + ["--no-fuse"] * options.no_fuse
    loops = json.loads(kernelpipe(options.kernelpipe, "run", {"steps": steps}, *flags))["loops"]

    print(f"{'case':24}{'dtype':10}{'shape':20}{'ms':>8}{'GB/s':>8}{'of copy':>9}")
    copy = None
    for case, loop in zip(chosen, loops, strict=True):
        sizes = [math.prod(shape) for shape in case.inputs.values()]
        ms = loop["ms"] / options.passes
        rate = (sum(sizes) + case.written * sizes[0]) * BYTES[case.dtype] / ms / 1e6
        copy = copy or rate
        extents = " x ".join(map(str, case.inputs["x"]))
        print(f"{case.name:24}{case.dtype:10}{extents:20}{ms:8.3f}{rate:8.0f}{rate / copy:9.0%}")


if __name__ == "__main__":
    main()
