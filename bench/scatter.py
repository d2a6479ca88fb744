#!/usr/bin/env python3
"""Time scatter on indices that are spread over the whole base, and print a Markdown table."""

import argparse
import math

from ours import Json, looped_ms, print_table, random_input

# A name, the base's dtype and shape, the rows of updates, and whether each has a value of its own.
CASES = [
    ("Histogram", "int32", [256], 2**28, False),
    ("Weighted histogram", "float32", [256], 2**28, True),
    ("k-means sums", "float32", [256, 64], 10**6, True),
    ("k-means sums", "float32", [8, 2], 3 * 10**7, True),
]


def inputs_and_steps() -> tuple[Json, list[Json]]:
    inputs: Json = {}
    steps: list[Json] = []
    for i, (_, dtype, base, rows, has_values) in enumerate(CASES):
        own = {
            f"base{i}": {"shape": base, "fill": 0, "dtype": dtype},
            f"values{i}": random_input([rows, *base[1:]], dtype) if has_values else 1,
            f"index{i}": {**random_input([rows], "int32"), "high": base[0]},
        }
        inputs |= own
        step = {"op": "scatter", "in": list(own), "out": f"base{i}"}
        steps += [{**step, "impl": impl} for impl in ("naive", "shared")]
    return inputs, steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    times = iter(looped_ms(parser.parse_args().kernelpipe, *inputs_and_steps(), passes=5))
    table = []
    for (name, dtype, base, rows, has_values), naive, shared in zip(CASES, times, times):
        rate = 4 * rows * (1 + has_values * math.prod(base[1:])) / shared / 1e6
        figures = [f"{rows:,}", f"{naive:.3g}", f"{shared:.3g}", f"{rate:.0f}"]
        table.append([name, f"{dtype}{base}", *figures])
    print_table(["Job", "Base"], ["Rows", "`naive`, ms", "`shared`, ms", "GB/s"], table)


if __name__ == "__main__":
    main()
