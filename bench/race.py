#!/usr/bin/env python3
"""Race kernelpipe against cuBLAS, PyTorch, JAX and CuPy on one GPU, in one run.

Each WORD keeps the workloads whose name contains it. Without --kernelpipe only the peers run.
Inputs are random and resident on the device; compilation and warm-up are not timed; times are
medians. The ratio is the best peer's time over ours.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import torch
from kernels import Entry, dot, matmul, stencil
from ours import BenchError, Json, bench, star
from solver import conjugate_gradient
from timing import event_ms

RAMP = np.arange(1, 10).reshape(3, 3) / 45

WORKLOADS: dict[str, Callable[[], Entry]] = {
    "dot-f32-2^28": lambda: dot("float32", 2**28),
    "dot-f64-2^27": lambda: dot("float64", 2**27),
    "dot-bf16-2^29": lambda: dot("bfloat16", 2**29),
    "matmul-f32-1024": lambda: matmul("float32", 1024, 1024, 1024),
    "matmul-f32-4096": lambda: matmul("float32", 4096, 4096, 4096),
    "matmul-f32-8192": lambda: matmul("float32", 8192, 8192, 8192),
    "matmul-f32-odd": lambda: matmul("float32", 4097, 3001, 5003),
    "matmul-f32-gemv": lambda: matmul("float32", 16384, 1, 16384),
    "matmul-tf32-4096": lambda: matmul("float32", 4096, 4096, 4096, "tf32"),
    "matmul-bf16-4096": lambda: matmul("bfloat16", 4096, 4096, 4096),
    "matmul-bf16-8192": lambda: matmul("bfloat16", 8192, 8192, 8192),
    "matmul-f64-4096": lambda: matmul("float64", 4096, 4096, 4096),
    "stencil-1d-7pt-once": lambda: stencil("float32", (2**28,), np.full(7, 1 / 7), 1),
    "stencil-2d-5pt-f32": lambda: stencil("float32", (8192, 8192), star(2), 240),
    "stencil-2d-5pt-f64": lambda: stencil("float64", (8192, 8192), star(2), 240),
    "stencil-2d-9pt-odd": lambda: stencil("float32", (7001, 9003), RAMP, 101),
    "stencil-2d-5pt-small": lambda: stencil("float32", (512, 512), star(2), 2400),
    "stencil-3d-7pt": lambda: stencil("float32", (512,) * 3, star(3), 120),
    "stencil-3d-25pt": lambda: stencil("float32", (512,) * 3, star(3, 4), 20),
    "cg-256": lambda: conjugate_gradient(256),
    "cg-4096": lambda: conjugate_gradient(4096),
}


def copy_gb_s() -> float:
    source = torch.rand(2**28, device="cuda")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / event_ms(lambda: target.copy_(source), 15) / 1e6)


def race(name: str, binary: str | None) -> Json:
    """Prints one workload's line, and returns its record."""
    entry = WORKLOADS[name]()
    torch.cuda.empty_cache()
    best, best_ms = min(entry.peers_ms.items(), key=lambda peer: peer[1])
    row: Json = {"peers_ms": entry.peers_ms}
    line = (
        f"{name:22} {best:14} {best_ms:9.4f} ms {entry.work / best_ms * 1e3:9.1f} {entry.unit:13}"
    )
    if binary:
        # A single operation must run on our own kernel, where `auto` might take cuBLAS.
        own_kernel = ["--impl", "tuned"] if "op" in entry.pipeline["steps"][-1] else []
        try:
            ms = bench(binary, entry.pipeline, *own_kernel)["total_ms"]
            row.update(ms=ms, ratio=best_ms / ms)
            line += f" kernelpipe {ms:9.4f} ms {best_ms / ms:6.2f}x"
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
    parser.add_argument("words", metavar="WORD", nargs="*")
    args = parser.parse_args()
    names = [name for name in WORKLOADS if any(word in name for word in args.words or [""])]
    if not names:
        parser.error(f"no such workload; there are: {', '.join(WORKLOADS)}")

    # By default JAX takes most of the GPU's memory as it starts.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax.config.update("jax_enable_x64", True)
    gpu, copy = torch.cuda.get_device_name(), round(copy_gb_s())
    print(f"{gpu}, copy {copy} GB/s, torch {torch.__version__}, jax {jax.__version__}")
    rows = {name: race(name, args.kernelpipe) for name in names}
    if args.json:
        record = {"gpu": gpu, "copy_gb_s": copy, "workloads": rows}
        args.json.write_text(json.dumps(record, indent=1))
    return int(any("error" in row for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
