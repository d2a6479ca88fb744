#!/usr/bin/env python3
"""Time scatter on indices that are spread over the whole base, and print a Markdown table."""

import argparse
import math

from ours import Json, bench, random_input

# A name, the base's dtype and shape, the rows of updates, and whether each has a value of its own.
CASES = [
    ("Histogram", "int32", [256], 2**28, False),
    ("Weighted histogram", "float32", [256], 2**28, True),
    ("k-means sums", "float32", [256, 64], 10**6, True),
    ("k-means sums", "float32", [8, 2], 3 * 10**7, True),
]


def pipeline(dtype: str, base: list[int], rows: int, has_values: bool) -> Json:
    inputs = {
        "base": {"shape": base, "fill": 0, "dtype": dtype},
        "values": random_input([rows, *base[1:]], dtype) if has_values else 1,
        "index": {**random_input([rows], "int32"), "high": base[0]},
    }
    return {"inputs": inputs, "steps": [{"op": "scatter", "in": list(inputs), "out": "y"}]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    binary = parser.parse_args().kernelpipe
    print("| Job | Base | Rows | `naive`, ms | `shared`, ms | GB/s | Of a copy's |")
    print(f"{'|---' * 2}{'|--:' * 5}|")
    for name, dtype, base, rows, has_values in CASES:
        naive, shared = (
            bench(binary, pipeline(dtype, base, rows, has_values), "--whole", "--impl", impl)
            for impl in ("naive", "shared")
        )
        rate = 4 * rows * (1 + has_values * math.prod(base[1:])) / shared["total_ms"] / 1e6
        cells = [name, f"{dtype}{base}", f"{rows:,}", f"{naive['total_ms']:.3g}"]
        cells += [f"{shared['total_ms']:.3g}", f"{rate:.0f}"]
        cells += [f"{rate / shared['limits']['copy_gb_per_s']:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
