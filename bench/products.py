#!/usr/bin/env python3
"""Time matmul's tuned beside cublas, and print Markdown tables.

A cell gives tuned's TFLOP/s, or GB/s where memory is the limit, and in brackets its speed over
cuBLAS's. kernelpipe checks every answer that it times.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass

from ours import Json, Results, bench_steps, print_regret, print_table
from workloads import Matmul

KINDS = {
    "float32": ("float32", "full"),
    "`strict`": ("float32", "strict"),
    "`tf32`": ("float32", "tf32"),
    "bfloat16": ("bfloat16", "full"),
    "float64": ("float64", "full"),
}

Shape = tuple[int, int, int]  # m, n, k


@dataclass(frozen=True)
class Table:
    shapes: Sequence[Shape]
    kinds: Sequence[str] = tuple(KINDS)
    config: str = ""
    sustain: int = 0  # seconds
    transposed: str = ""  # the inputs that are stored so: "a", "b" or both

    def pipeline(self, shape: Shape, kind: str) -> Json:
        dtype, precision = KINDS[kind]
        pipeline = Matmul(dtype, *shape, precision).pipeline()
        for name in self.transposed:
            pipeline["inputs"][name]["shape"].reverse()
            pipeline["steps"][0][f"transpose_{name}"] = True
        if self.config:
            pipeline["steps"][0] |= {"impl": "tuned", "config": self.config}
        return pipeline

    def cell(self, shape: Shape, results: Results) -> str:
        ours = results[f"tuned {self.config}".strip()]
        key = "sustained_ms" if self.sustain else "ms"
        ratio = f"({results['cublas'][key] / ours[key]:.2f})"
        if min(shape) <= 16:
            return f"{ours['gb_per_s']:.0f} GB/s {ratio}"
        return f"{Matmul('float32', *shape).work() / ours[key] * 1e3:.0f} {ratio}"

    def print(self, binary: str, *flags: str) -> list[Results]:
        pipelines = [self.pipeline(shape, kind) for shape in self.shapes for kind in self.kinds]
        sustain = [f"--sustain={self.sustain}"] if self.sustain else []
        steps = bench_steps(binary, pipelines, "--impl=tuned,cublas", *sustain, *flags)
        results = iter(steps)
        rows = [
            [" x ".join(map(str, shape)), *(self.cell(shape, next(results)) for _ in self.kinds)]
            for shape in self.shapes
        ]
        print_table(["m x n x k"], self.kinds, rows)
        return steps


def squares(*sides: int) -> list[Shape]:
    return [(side, side, side) for side in sides]


def oblongs(seed: int) -> list[Shape]:
    """Half have sides that are multiples of 8, where cuBLAS does best."""
    draw = random.Random(seed).randrange
    return [(draw(256, 1537, i), draw(256, 1537, i), draw(256, 1537, i)) for i in (1, 8) * 15]


TABLES = {
    "small": Table(
        squares(
            256, 384, 512, 520, 640, 712, 733, 768, 896, 1000, 1024, 1152, 1256, 1280, 1416, 1536
        )
    ),
    "dense": Table(squares(*range(256, 1537, 8))),
    "oblong": Table(oblongs(1)),
    "oblong-a": Table(oblongs(2), transposed="a"),
    "oblong-b": Table(oblongs(3), transposed="b"),
    "large": Table(squares(2048, 3072, 4096, 8192)),
    "odd": Table(
        [
            (4097, 3001, 5003),
            (16384, 1, 16384),
            (1, 16384, 16384),
            (16384, 8, 16384),
            (8, 16384, 16384),
            (256, 256, 65536),
            (255, 255, 65535),
            (511, 511, 511),
            (4096, 4096, 64),
        ],
        ["float32", "bfloat16", "float64"],
    ),
    "mma": Table(squares(1024, 2048, 4096), ["float32", "`tf32`", "bfloat16"], "cores=mma"),
    "sustained": Table(squares(4096), ["float32", "`tf32`", "bfloat16", "float64"], sustain=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kernelpipe", metavar="BIN", default="build/bin/kernelpipe")
    parser.add_argument("--configs", action="store_true", help="also judge the cost model's choice")
    parser.add_argument("tables", metavar="TABLE", nargs="*", help=f"of {', '.join(TABLES)}")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    slow = ("dense", "oblong")  # they take minutes
    for name in args.tables or (name for name in TABLES if not name.startswith(slow)):
        print(f"\n{name}\n")
        steps = TABLES[name].print(args.kernelpipe, *(["--configs"] if args.configs else []))
        if args.configs:
            print_regret(steps)


if __name__ == "__main__":
    main()
