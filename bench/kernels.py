"""The race's single operations."""

import math
from dataclasses import dataclass
from typing import Any

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import torch
from cupyx.scipy import ndimage
from ours import Json, Weights, random_input
from timing import event_ms, graph_ms, jax_ms


@dataclass
class Entry:
    """A workload that the peers have run."""

    work: float
    unit: str  # of work a second
    peers_ms: dict[str, float]
    pipeline: Json  # the same job for kernelpipe


def dot(dtype: str, n: int) -> Entry:
    a, b = (torch.rand(n, device="cuda").to(getattr(torch, dtype)) for _ in range(2))
    pipeline = {
        "inputs": {name: random_input([n], dtype) for name in "ab"},
        "steps": [{"op": "dot", "in": ["a", "b"], "out": "y"}],
    }
    peers = {"cuBLAS": graph_ms(lambda: torch.dot(a, b))}
    return Entry(2 * a.nbytes / 1e9, "GB/s", peers, pipeline)


def matmul(dtype: str, m: int, n: int, k: int, precision: str = "full") -> Entry:
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    shapes = {"a": (m, k), "b": (k, n)}
    a, b = (torch.randn(s, device="cuda").to(getattr(torch, dtype)) for s in shapes.values())
    step: Json = {"op": "matmul", "in": ["a", "b"], "out": "y"}
    if precision != "full":
        step["precision"] = precision
    pipeline = {
        "inputs": {name: random_input(shape, dtype, "normal") for name, shape in shapes.items()},
        "steps": [step],
    }
    return Entry(2 * m * n * k / 1e12, "TFLOP/s", {"cuBLAS": graph_ms(lambda: a @ b)}, pipeline)


def stencil(dtype: str, shape: tuple[int, ...], weights: Weights, steps: int) -> Entry:
    radius = weights.shape[0] // 2
    taps = [
        (float(weight), tuple(slice(o, o + n) for o, n in zip(at, shape, strict=True)))
        for at, weight in np.ndenumerate(weights)
        if weight
    ]
    grid = torch.rand(shape, device="cuda", dtype=getattr(torch, dtype))

    def weigh(padded: Any) -> Any:
        return sum(weight * padded[window] for weight, window in taps)

    def jax_step(_: Any, u: Any) -> Any:
        return weigh(jnp.pad(u, radius))

    jax_run = jax.jit(lambda u: jax.lax.fori_loop(0, steps, jax_step, u, unroll=2))
    jax_grid = jnp.from_dlpack(grid)
    torch._dynamo.reset()
    padding = (radius,) * (2 * len(shape))
    torch_step = torch.compile(lambda u: weigh(torch.nn.functional.pad(u, padding)))
    cupy_weights = cupy.asarray(weights, dtype)
    buffers = [cupy.from_dlpack(grid.clone()) for _ in range(2)]

    def torch_run() -> None:
        u = grid
        for _ in range(steps):
            u = torch_step(u)

    def cupy_run() -> None:
        for i in range(steps):
            ndimage.correlate(buffers[i % 2], cupy_weights, buffers[1 - i % 2], mode="constant")

    peers = {
        "JAX": jax_ms(lambda: jax_run(jax_grid)),
        "torch.compile": graph_ms(torch_run, 1),
        "CuPy": event_ms(cupy_run, 3),
    }
    step = {"op": "stencil", "in": "u", "out": "y", "weights": weights.tolist()}
    pipeline = {
        "inputs": {"u": random_input(shape, dtype)},
        "steps": [{**step, "iterations": steps}],
    }
    return Entry(math.prod(shape) * steps / 1e9, "Gcell/s", peers, pipeline)
