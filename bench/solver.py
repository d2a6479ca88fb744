"""The race's conjugate gradient. Its pipeline is written in plain steps and names no kernel."""

from typing import Any

import jax
import jax.numpy as jnp
import torch
from kernels import Entry
from ours import random_input
from timing import jax_ms

Field = Any  # a JAX array


def conjugate_gradient(n: int, iterations: int = 200) -> Entry:
    """The 2-D Poisson problem in float64."""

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
        return jax.lax.fori_loop(0, iterations, iteration, start, unroll=10)[0]

    compiled = jax.jit(solve)
    rhs = jnp.from_dlpack(torch.rand(n, n, device="cuda", dtype=torch.float64))
    body = [
        {"op": "stencil", "in": "p", "out": "ap", "weights": [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]},
        {"op": "dot", "in": ["p", "ap"], "out": "pap"},
        {"op": "map", "in": ["r", "ap", "rr", "pap"], "out": "r", "expr": "r - rr / pap * ap"},
        {"op": "dot", "in": ["r", "r"], "out": "rr_next"},
        {"op": "map", "in": ["y", "p", "rr", "pap"], "out": "y", "expr": "y + rr / pap * p"},
        {
            "op": "map",
            "in": ["r", "p", "rr", "rr_next"],
            "out": "p",
            "expr": "r + rr_next / rr * p",
        },
        {"assign": {"rr": "rr_next"}},
    ]
    pipeline = {
        "inputs": {
            "r": random_input([n, n], "float64"),
            "y": {"shape": [n, n], "dtype": "float64", "fill": 0},
        },
        "steps": [
            {"assign": {"p": "r"}},
            {"op": "dot", "in": ["r", "r"], "out": "rr"},
            {"repeat": iterations, "steps": body},
        ],
    }
    return Entry(iterations, "iterations/s", {"JAX": jax_ms(lambda: compiled(rhs))}, pipeline)
