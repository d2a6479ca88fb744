"""How the peers are timed. Compilation and warm-up are left out, and times are medians."""

import statistics
import time
from collections.abc import Callable

import jax
import torch

Call = Callable[[], object]


def event_ms(call: Call, repeats: int) -> float:
    """Device time of work queued on the default stream."""
    call()
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(repeats)]
    for start, stop in events:
        start.record()
        call()
        stop.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(stop) for start, stop in events))


def graph_ms(call: Call, calls: int = 8, repeats: int = 7) -> float:
    """Time of one call, replayed from a CUDA graph so that Python's overhead stays out."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            call()
    return event_ms(graph.replay, repeats) / calls


def jax_ms(call: Call, repeats: int = 5) -> float:
    jax.block_until_ready(call())
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        jax.block_until_ready(call())
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)
