#!/usr/bin/env python3
"""Time what repairs add to a split float32 product, and print a Markdown table."""

import argparse
import json
import statistics

from ours import Json, kernelpipe, print_table, random_input

CORNER = "index(0) == 0 and index(1) == 0"

# What a and b become. A spike that meets a zero leaves one sum in doubt.
CASES = {
    "Clean, us": ("a", "b"),
    "One sum": (f"where({CORNER}, 1e30, a)", f"where({CORNER}, 0, b)"),
    "A row": (f"where({CORNER}, inf, a)", "b"),
    "A column": ("a", f"where({CORNER}, inf, b)"),
}
ROUNDS, PASSES = 9, 10


def milliseconds(binary: str, n: int) -> list[float]:
    """Of each case. They take turns, so that the power limit meets them all alike."""
    steps: list[Json] = [
        {"op": "map", "in": name, "out": f"{name}{i}", "expr": expr}
        for i, exprs in enumerate(CASES.values())
        for name, expr in zip("ab", exprs, strict=True)
    ]
    for i in list(range(len(CASES))) * ROUNDS:
        product = {"op": "matmul", "in": [f"a{i}", f"b{i}"], "out": "y", "impl": "tuned"}
        steps.append({"repeat": PASSES, "steps": [product]})
    inputs = dict.fromkeys("ab", random_input((n, n), "float32", "normal"))
    pipeline: Json = {"inputs": {**inputs, "y": 0}, "steps": steps}
    loops = json.loads(kernelpipe(binary, "run", pipeline, "--device", "cuda", "--json"))["loops"]
    times = [loop["ms"] / PASSES for loop in loops]
    return [statistics.median(times[i :: len(CASES)]) for i in range(len(CASES))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    binary = parser.parse_args().kernelpipe
    rows = []
    for n in (1001, 1024, 1536, 2048, 3072, 4096, 8192):
        clean, *others = milliseconds(binary, n)
        rows.append([str(n), f"{clean * 1e3:.0f}", *(f"{ms / clean - 1:.0%}" for ms in others)])
    print_table(["n"], list(CASES), rows)


if __name__ == "__main__":
    main()
