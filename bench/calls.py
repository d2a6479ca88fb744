#!/usr/bin/env python3
"""What a call from Python costs, beside PyTorch and the command. Needs the package and a GPU."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import kernelpipe as kp
import torch

WAVE = Path(__file__).with_name("programs") / "wave.yaml"


def host_microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, in bursts short enough that the GPU's queue never fills."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(50):
        for name, call in calls.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(200):
                call()
            samples[name].append((time.perf_counter() - start) / 200 * 1e6)
    return {name: statistics.median(times) for name, times in samples.items()}


def wall_milliseconds(call: Callable[[], object], burst: int) -> float:
    samples = []
    for _ in range(9):
        torch.cuda.synchronize()
        time.sleep(0.05)
        start = time.perf_counter()
        for _ in range(burst):
            call()
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) / burst * 1e3)
    return statistics.median(samples)


def python(*words: object) -> str:
    return subprocess.check_output([sys.executable, *map(str, words)], text=True)


def memory_in_use() -> tuple[int, int]:
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE"), total - free


def small_calls() -> None:
    x = torch.rand(32, 32, device="cuda")
    step = {"op": "map", "out": "y", "expr": "tanh(x)"}
    squash = kp.Pipeline({"inputs": {"x": "given"}, "steps": [step], "outputs": ["y"]})
    calls: dict[str, Callable[[], object]] = {
        "torch.empty_like": lambda: torch.empty_like(x),
        "torch.tanh": lambda: torch.tanh(x),
        "torch.matmul": lambda: torch.matmul(x, x),
        "kp.ops.matmul": lambda: kp.ops.matmul(x, x),
        "kp.ops.dot": lambda: kp.ops.dot(x, x),
        "kp.ops.map": lambda: kp.ops.map({"x": x}, expr="tanh(x)"),
        "a pipeline": lambda: squash(x=x),
    }
    for name, microseconds in host_microseconds(calls).items():
        print(f"{name:18}{microseconds:6.2f} us of host time")
    before = memory_in_use()
    for _ in range(100_000):
        squash(x=x)
    host, device = (after - earlier for after, earlier in zip(memory_in_use(), before))
    print(f"100,000 calls add {host} bytes on the host and {device} on the GPU")


def large_calls() -> None:
    a, b = torch.randn(2, 4096, 4096, device="cuda")
    ours = wall_milliseconds(lambda: kp.ops.matmul(a, b), 8)
    theirs = wall_milliseconds(lambda: torch.matmul(a, b), 8)
    print(f"float32 matmul at 4096: {ours:.3f} ms, torch {theirs:.3f} ms, {theirs / ours:.2f}x")

    u, old, speed = torch.rand(3, 8192, 8192, device="cuda")
    speed = 0.3 + 0.2 * speed
    wave = kp.Pipeline(WAVE)
    ours = wall_milliseconds(lambda: wave(u=u, old=old, speed=speed), 1)
    copy = wall_milliseconds(lambda: (u.clone(), old.clone()), 4)
    with tempfile.TemporaryDirectory() as folder:
        run = "-m", "kernelpipe", "run", WAVE, "--json", "--output-dir", folder
        command = statistics.median(json.loads(python(*run))["total_ms"] for _ in range(3))
    print(f"wave: {ours:.2f} ms, the command {command:.2f} ms, a copy {copy:.2f} ms")


def main() -> None:
    timed = (
        "import time; t = time.perf_counter(); import kernelpipe; print(time.perf_counter() - t)"
    )
    print(f"import: {1e3 * statistics.median(float(python('-c', timed)) for _ in range(3)):.0f} ms")
    small_calls()
    large_calls()


if __name__ == "__main__":
    main()
