#!/usr/bin/env python3
"""What --distribute costs on one machine, and from that a model of many GPUs.

Each WORD keeps the measurements whose name contains it.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")

STENCIL = """
params: {steps: 1}
inputs: {u: {shape: [8192, 8192], random: uniform}}
steps:
  - {op: stencil, in: u, out: u, iterations: $steps,
     weights: [[0, 0.2, 0], [0.2, 0.2, 0.2], [0, 0.2, 0]]}
expect: {u: {min: 0}}
"""

# Next to no work, so a pass takes as long as an exchange of `row` elements with two neighbours.
EXCHANGE = """
params: {steps: 1, row: 1}
inputs: {u: {shape: [6, $row], fill: 0}}
steps:
  - repeat: $steps
    steps: [{op: map, out: u, expr: "shift(u, 1, 0)", boundary: wrap}]
expect: {u: {max: 0}}
"""


@dataclass(frozen=True)
class Program:
    name: str
    result: str  # a small one, in place of its outputs
    steps: int
    passes: int  # in so many steps
    rows: int
    row: int  # elements
    reach: int
    trip: int  # passes an exchange, in the model
    fields: int  # that an exchange moves

    def text(self, rows: int) -> str:
        whole = (PROGRAMS / f"{self.name}.yaml").read_text()
        small = re.sub(r"(?m)^outputs:.*", f"outputs: {{{self.result}: result.npy}}", whole)
        return small.replace("shape: [$n,", f"shape: [{rows},")


WAVE = Program("wave", "trace", 240, 240, 8192, 8192, 1, 48, 2)
ACOUSTIC = Program("acoustic", "gather", 2, 50, 512, 512 * 512, 4, 1, 1)


@dataclass(frozen=True)
class Timer:
    binary: str
    mpirun: list[str]
    flags: list[str]
    repeats: int

    def ms(self, text: str, steps: int, ranks: int = 0, device: str = "cuda", *more: str) -> float:
        """The difference between two lengths of run, in which set-up cancels."""
        launch = [*self.mpirun, "-n", str(ranks)] if ranks else []
        flags = [*more, *(["--distribute", *self.flags] if ranks else [])]
        threads = {"OMP_NUM_THREADS": "1"} if device == "cpu" else {}

        def total(length: int) -> float:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "p.yaml").write_text(text)
                run = ["run", "p.yaml", "--json", f"--device={device}", f"--set=steps={length}"]
                command = [*launch, self.binary, *run, *flags]
                report = subprocess.check_output(command, cwd=folder, env=os.environ | threads)
            return float(json.loads(report)["total_ms"])

        short, long = (min(total(n) for _ in range(self.repeats)) for n in (steps, 3 * steps))
        return (long - short) / 2


def compare(timer: Timer, name: str, text: str, steps: int, device: str) -> None:
    plain, one, two = (timer.ms(text, steps, ranks, device) for ranks in range(3))
    print(f"{name:16}plain {plain:.2f} ms, one rank {one:.2f} ms, two {two:.2f} ms", flush=True)


def model(timer: Timer, program: Program) -> None:
    """Each GPU has the whole program's rows, and two neighbours."""
    depth = program.reach * program.trip
    trips = program.passes / program.trip
    share = timer.ms(program.text(program.rows), program.steps) / trips
    edges = 2 * timer.ms(program.text(3 * depth), program.steps) / trips
    row = f"--set=row={depth * program.row * program.fields}"
    exchange = timer.ms(EXCHANGE, 50, 2, "cuda", row, "--ghost-rows=1") / 50
    hidden, exposed = share / (max(share, exchange) + edges), share / (share + edges + exchange)
    print(
        f"{program.name + '-model':16}a trip of {program.trip}: share {share:.3f} ms, "
        f"edges {edges:.3f} ms, exchange {exchange:.3f} ms; "
        f"{hidden:.0%} if that is hidden, {exposed:.0%} if not",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kernelpipe", metavar="BIN", required=True)
    parser.add_argument("--mpirun", default="mpirun", help="with any flags")
    parser.add_argument("--flags", default="", help="more for the runs on ranks")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest run counts")
    parser.add_argument("words", metavar="WORD", nargs="*")
    args = parser.parse_args()
    binary = str(Path(args.kernelpipe).resolve())
    timer = Timer(binary, shlex.split(args.mpirun), shlex.split(args.flags), args.repeats)

    def is_wanted(name: str) -> bool:
        return any(word in name for word in args.words or [""])

    if is_wanted("stencil-cpu"):
        compare(timer, "stencil-cpu", STENCIL, 96, "cpu")
    for program in WAVE, ACOUSTIC:
        if is_wanted(name := f"{program.name}-gpu"):
            compare(timer, name, program.text(program.rows), program.steps, "cuda")
        if is_wanted(f"{program.name}-model"):
            model(timer, program)


if __name__ == "__main__":
    main()
