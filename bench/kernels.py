"""The race's workloads on the peers. Each function gives their times in ms."""

import os
from typing import Any

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import torch
from cupyx.scipy import ndimage
from solver import conjugate_gradient
from timing import event_ms, graph_ms, jax_ms
from workloads import ConjugateGradient, Dot, Matmul, Stencil, Workload


def start() -> tuple[str, int]:
    """Prints what is racing, and returns the GPU's name and its copy bandwidth in GB/s."""
    # By default JAX takes most of the GPU's memory as it starts.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax.config.update("jax_enable_x64", True)
    source = torch.rand(2**28, device="cuda")
    target = torch.empty_like(source)
    copy = round(2 * source.nbytes / event_ms(lambda: target.copy_(source), 15) / 1e6)
    gpu = torch.cuda.get_device_name()
    print(f"{gpu}, copy {copy} GB/s, torch {torch.__version__}, jax {jax.__version__}")
    return gpu, copy


def peers_ms(job: Workload) -> dict[str, float]:
    match job:
        case Dot():
            times = dot(job)
        case Matmul():
            times = matmul(job)
        case Stencil():
            times = stencil(job)
        case ConjugateGradient():
            times = conjugate_gradient(job)
    torch.cuda.empty_cache()
    return times


def dot(job: Dot) -> dict[str, float]:
    a, b = (torch.rand(job.n, device="cuda").to(getattr(torch, job.dtype)) for _ in range(2))
    return {"cuBLAS": graph_ms(lambda: torch.dot(a, b))}


def matmul(job: Matmul) -> dict[str, float]:
    torch.backends.cuda.matmul.allow_tf32 = job.precision == "tf32"
    dtype = getattr(torch, job.dtype)
    # Widened float32 has 29 bits of zeros, and would draw less power than our float64 does.
    a, b = (torch.randn(shape, device="cuda", dtype=dtype) for shape in job.shapes().values())
    return {"cuBLAS": graph_ms(lambda: a @ b)}


def stencil(job: Stencil) -> dict[str, float]:
    dtype, shape, weights, steps = job.dtype, job.shape, job.weights, job.iterations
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

    return {
        "JAX": jax_ms(lambda: jax_run(jax_grid)),
        "torch.compile": graph_ms(torch_run, 1),
        "CuPy": event_ms(cupy_run, 3),
    }
