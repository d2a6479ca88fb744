#!/usr/bin/env python3
"""Race kernelpipe against cuBLAS, PyTorch, JAX and CuPy on one GPU, in one run.

Each WORD keeps the workloads whose name contains it. Without --kernelpipe only the peers run.
Inputs are random and resident on the device; compilation and warm-up are not timed; times are
medians. The ratio is the best peer's time over ours.
"""

import argparse
import importlib
import json
import sys
from pathlib import Path

from ours import BenchError, Json, bench
from workloads import WORKLOADS


def race(name: str, peers_ms: dict[str, float], binary: str | None, sustain: int | None) -> Json:
    """Prints one workload's line, and returns its record."""
    job = WORKLOADS[name]
    row: Json = {"peers_ms": peers_ms}
    line = f"{name:22}"
    if peers_ms:
        best, best_ms = min(peers_ms.items(), key=lambda peer: peer[1])
        line += f" {best:14} {best_ms:9.4f} ms {job.work() / best_ms * 1e3:9.1f} {job.unit:13}"
    if binary:
        pipeline = job.pipeline()
        # A single operation must run on our own kernel, where `auto` might take cuBLAS.
        flags = ["--impl=tuned"] if len(pipeline["steps"]) == 1 else []
        try:
            row["ms"] = bench(binary, pipeline, *flags)["total_ms"]
            line += f" kernelpipe {row['ms']:9.4f} ms"
            if peers_ms:
                row["ratio"] = best_ms / row["ms"]
                line += f" {row['ratio']:6.2f}x"
            if sustain:  # apart, for it heats the chip
                report = bench(binary, pipeline, *flags, "--whole", f"--sustain={sustain}")
                row["sustained_ms"] = report["total_sustained_ms"]
                line += f" sustained {row['sustained_ms']:9.4f} ms"
        except BenchError as error:
            row.update(error=str(error))
            line += f" {error}"
    print(line, flush=True)
    return row


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kernelpipe", metavar="BIN", help="such as build/bin/kernelpipe")
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write every time here")
    parser.add_argument("--sustain", metavar="SECONDS", type=int, help="also run ours so long")
    parser.add_argument("--no-peers", action="store_true", help="our times alone")
    parser.add_argument("words", metavar="WORD", nargs="*")
    args = parser.parse_args()
    names = [name for name in WORKLOADS if any(word in name for word in args.words or [""])]
    if not names:
        parser.error(f"no such workload; there are: {', '.join(WORKLOADS)}")

    peers = None if args.no_peers else importlib.import_module("kernels")
    gpu, copy = peers.start() if peers else (None, None)
    rows = {}
    for name in names:
        peers_ms = peers.peers_ms(WORKLOADS[name]) if peers else {}
        rows[name] = race(name, peers_ms, args.kernelpipe, args.sustain)
    if args.json:
        record = {"gpu": gpu, "copy_gb_s": copy, "workloads": rows}
        args.json.write_text(json.dumps(record, indent=1))
    return int(any("error" in row for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
