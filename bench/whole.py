#!/usr/bin/env python3
"""Race whole programs against JAX and torch.compile on one GPU, in one run.

Each WORD keeps the programs whose name contains it. The peers compile side by side, and are then
timed in turn. Those under programs/odd have no peers, and are set against --no-fuse.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier, Lock
from typing import Any

PROGRAMS = Path(__file__).with_name("programs")


@dataclass(frozen=True)
class Program:
    file: str
    peer: str | None  # a module of peers/
    params: dict[str, Any]
    libraries: tuple[str, ...] = ("jax", "torch")
    per_step: bool = False  # the peers run one step, and so our time is that of one


GRID = {"n": 8192, "steps": 240}
LATTICE = {"n": 4096, "steps": 100}
BERT = {"b": 64, "s": 256, "steps": 4}
SHOT = {"n": 512, "steps": 4, "every": 25, "pad": 40, "nrec": 65536}
RACE = {
    **{name: Program(name, "fields", GRID) for name in ("wave", "gray-scott", "fdtd")},
    **{name: Program(name, "lattice", LATTICE) for name in ("lbm-nine-fields", "lbm-one-tensor")},
    "acoustic": Program("acoustic", "acoustic", SHOT),
    "multigrid": Program("multigrid", "multigrid", {"n": 4095, "steps": 10}, ("jax",)),
    "softmax": Program("softmax", "fields", {"rows": 65536, "columns": 4096, "steps": 10}),
    "minilm-f32": Program("minilm", "minilm", {**BERT, "dtype": "float32"}, per_step=True),
    "minilm-bf16": Program("minilm", "minilm", {**BERT, "dtype": "bfloat16"}, per_step=True),
    "kmeans": Program("kmeans", "kmeans", {"n": 10**6, "d": 64, "k": 256, "steps": 10}, ("jax",)),
    "nbody": Program("nbody", "nbody", {"n": 32768, "steps": 10}),
    **{
        f"odd/{path.stem}": Program(f"odd/{path.stem}", None, {"steps": 101}, ())
        for path in sorted(PROGRAMS.glob("odd/*.yaml"))
    },
}


def time_peer(program: Program, library: str, compiled: Barrier, gpu: Lock) -> float:
    """Runs in a process of its own."""
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TORCHINDUCTOR_COMPILE_THREADS="1")
    try:
        timing = importlib.import_module("timing")
        peer = importlib.import_module(f"peers.{program.peer}")
        call = getattr(peer, f"with_{library}")({**program.params, "name": program.file})
        if library == "torch":
            call()
    finally:
        compiled.wait()
    with gpu:
        return float(timing.jax_ms(call, 3) if library == "jax" else timing.graph_ms(call, 1, 3))


def time_peers(names: list[str]) -> dict[str, dict[str, float]]:
    entries = [(name, library) for name in names for library in RACE[name].libraries]
    times: dict[str, dict[str, float]] = {name: {} for name in names}
    if not entries:
        return times
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(entries), context) as pool:
        compiled, gpu = manager.Barrier(len(entries)), manager.Lock()
        futures = [
            pool.submit(time_peer, RACE[name], library, compiled, gpu) for name, library in entries
        ]
        for (name, library), future in zip(entries, futures):
            if error := future.exception():
                print(f"{name} failed in {library}: {error}", file=sys.stderr)
            else:
                times[name][library] = future.result()
    return times


def command(binary: str, verb: str, program: Program, steps: int) -> list[str]:
    settings = [f"--set={key}={value}" for key, value in {**program.params, "steps": steps}.items()]
    return [binary, verb, str(PROGRAMS / f"{program.file}.yaml"), "--device=cuda", *settings]


def time_ours(binary: str, program: Program, *flags: str) -> float:
    """The difference between two lengths of run, in which set-up and first launches cancel."""

    def total_ms(steps: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [*command(binary, "run", program, steps), "--json", "--output-dir", folder]
            done = subprocess.run([*arguments, *flags], stdout=subprocess.PIPE, check=True)
        return float(json.loads(done.stdout)["total_ms"])

    steps: int = program.params["steps"]
    return (total_ms(3 * steps) - total_ms(steps)) / 2 / (steps if program.per_step else 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kernelpipe", metavar="BIN", required=True)
    parser.add_argument("words", metavar="WORD", nargs="*")
    args = parser.parse_args()
    names = [name for name in RACE if any(word in name for word in args.words or [""])]
    if not names:
        parser.error(f"no such program; there are: {', '.join(RACE)}")

    with ThreadPoolExecutor(4) as pool:
        for program in (RACE[name] for name in names):
            for steps in program.params["steps"], 3 * program.params["steps"]:
                compiling = [*command(args.kernelpipe, "check", program, steps), "--compile"]
                pool.submit(subprocess.run, compiling, stdout=subprocess.DEVNULL)
    for name, rivals in time_peers(names).items():
        if RACE[name].peer is None:
            rivals["--no-fuse"] = time_ours(args.kernelpipe, RACE[name], "--no-fuse")
        ours = time_ours(args.kernelpipe, RACE[name])
        others = "".join(f"  {rival} {ms:.2f}" for rival, ms in rivals.items())
        ratio = min(rivals.values(), default=float("nan")) / ours
        print(f"{name:20}{ours:8.2f} ms {ratio:6.2f}x{others}", flush=True)


if __name__ == "__main__":
    main()
