"""The race's conjugate gradient, in JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import torch
from timing import jax_ms
from workloads import ConjugateGradient

Field = Any  # a JAX array


def conjugate_gradient(job: ConjugateGradient) -> dict[str, float]:
    def iteration(_: Any, state: tuple[Field, ...]) -> tuple[Field, ...]:
        x, r, p, rr = state
        q = jnp.pad(p, 1)
        ap = 4 * p - q[:-2, 1:-1] - q[2:, 1:-1] - q[1:-1, :-2] - q[1:-1, 2:]
        alpha = rr / jnp.sum(p * ap)
        r = r - alpha * ap
        rr_next = jnp.sum(r * r)
        return x + alpha * p, r, r + rr_next / rr * p, rr_next

    def solve(b: Field) -> Field:
        start = (b * 0, b, b, jnp.sum(b * b))
        return jax.lax.fori_loop(0, job.iterations, iteration, start, unroll=10)[0]

    compiled = jax.jit(solve)
    rhs = jnp.from_dlpack(torch.rand(job.n, job.n, device="cuda", dtype=torch.float64))
    return {"JAX": jax_ms(lambda: compiled(rhs))}
