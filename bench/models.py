"""Sets the cost models' predictions against measured times, so that they can be refitted."""

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ours import Json, bench, kernelpipe, random_input, star


class Case(NamedTuple):
    name: str
    regime: str  # what should decide its time
    pipeline: Json


def case(regime: str, shapes: list[list[int]], dtype: str, step: Json) -> Case:
    inputs = {name: random_input(shape, dtype) for name, shape in zip("ab", shapes, strict=False)}
    sizes = " ".join("x".join(map(str, shape)) for shape in shapes)
    steps = [{**step, "in": list(inputs), "out": "y", "impl": "tuned"}]
    return Case(f"{step['op']} {dtype} {sizes}", regime, {"inputs": inputs, "steps": steps})


def product(regime: str, dtype: str, m: int, n: int, k: int, batches: int = 1) -> Case:
    return case(regime, [[batches, m, k], [batches, k, n]], dtype, {"op": "matmul"})


def stencil(regime: str, dtype: str, shape: list[int], iterations: int) -> Case:
    step = {"op": "stencil", "weights": star(len(shape)).tolist(), "iterations": iterations}
    return case(regime, [shape], dtype, step)


def cases() -> Iterator[Case]:
    for regime, n in (("launch", 64), ("memory", 8192)):
        yield case(regime, [[n, n], [n, n]], "float32", {"op": "map", "expr": "a + b"})
        yield case(regime, [[n, n]], "float32", {"op": "reduce", "axis": 1})
        yield stencil(regime, "float32", [n, n], 1)
        yield product(regime, "float32", n, 1, n)
    yield product("memory", "bfloat16", 256, 256, 32, batches=768)
    yield case("float32", [[4096, 4096]], "float32", {"op": "map", "expr": "erf(sin(exp(a)))"})
    for dtype in ("float32", "float64"):
        yield stencil(dtype, dtype, [4096, 4096], 48)
        yield stencil(dtype, dtype, [256, 256, 256], 12)
    for dtype in ("bfloat16", "float32", "float64"):
        for n in (1024, 4096):
            yield product("tensor cores", dtype, n, n, n)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", required=True, help="the program")
    parser.add_argument("words", nargs="*", help="only the cases whose name or regime has one")
    options = parser.parse_args()

    ratios: dict[str, list[float]] = defaultdict(list)
    print(f"{'case':48}{'regime':14}{'predicted, ms':>14}{'measured, ms':>14}{'ratio':>8}")
    for name, regime, pipeline in cases():
        if options.words and not any(word in f"{name} {regime}" for word in options.words):
            continue
        plan = kernelpipe(options.kernelpipe, "check", pipeline, "--device", "cuda", "--json")
        predicted = json.loads(plan)["pipelines"][0]["steps"][0]["predicted_ms"]
        measured = bench(options.kernelpipe, pipeline, "--impl", "tuned")["total_ms"]
        ratios[regime].append(measured / predicted)
        print(f"{name:48}{regime:14}{predicted:14.4f}{measured:14.4f}{measured / predicted:8.2f}")
    print()
    for regime, found in ratios.items():
        mean = statistics.geometric_mean(found)
        print(f"{regime:14}{mean:6.2f}, from {min(found):.2f} to {max(found):.2f}")


if __name__ == "__main__":
    main()
