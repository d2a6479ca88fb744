"""The race's whole programs. Each pipeline is written in plain steps and names no kernel."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import torch
from kernels import Entry
from ours import random_input
from timing import graph_ms, jax_ms

LAPLACIAN = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]

Field = Any  # a JAX or a PyTorch array
Fields = tuple[Field, Field]


def neighbours(padded: Field) -> Field:
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]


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


def simulate(
    advance: Callable[[Any, Field, Field], Fields], start: Fields, steps: int
) -> dict[str, float]:
    """Times JAX and torch.compile on two fields. `advance` is given the library to use."""

    def jax_step(_: Any, fields: Fields) -> Fields:
        return advance(jnp, *fields)

    # Six steps bring two or three rotating buffers back to where they were, so XLA copies none.
    jax_run = jax.jit(lambda fields: jax.lax.fori_loop(0, steps, jax_step, fields, unroll=6))
    jax_start = tuple(jnp.from_dlpack(field) for field in start)
    torch._dynamo.reset()
    torch_step = torch.compile(lambda a, b: advance(torch, a, b))

    def torch_run() -> None:
        fields = start
        for _ in range(steps):
            fields = torch_step(*fields)

    return {"JAX": jax_ms(lambda: jax_run(jax_start)), "torch.compile": graph_ms(torch_run, 1)}


def wave(n: int, steps: int = 240) -> Entry:
    """The 2-D wave equation in float32, by leapfrog, with zeros outside."""

    def advance(library: Any, u: Field, old: Field) -> Fields:
        padded = jnp.pad(u, 1) if library is jnp else torch.nn.functional.pad(u, (1, 1, 1, 1))
        return 2 * u - old + 0.25 * (neighbours(padded) - 4 * u), u

    start = (torch.rand(n, n, device="cuda"), torch.rand(n, n, device="cuda"))
    body = [
        {"op": "stencil", "in": "y", "out": "curve", "weights": LAPLACIAN},
        {"op": "map", "in": ["y", "old", "curve"], "out": "new", "expr": "2*y - old + 0.25*curve"},
        {"assign": {"old": "y", "y": "new"}},
    ]
    pipeline = {
        "inputs": {name: random_input([n, n], "float32") for name in ("y", "old")},
        "steps": [{"repeat": steps, "steps": body}],
    }
    return Entry(n * n * steps / 1e9, "Gcell/s", simulate(advance, start, steps), pipeline)


def gray_scott(n: int, steps: int = 240) -> Entry:
    """Gray-Scott reaction and diffusion in float32, on a torus."""

    def advance(library: Any, u: Field, v: Field) -> Fields:
        def laplacian(field: Field) -> Field:
            rolled = (library.roll(field, shift, axis) for axis in (0, 1) for shift in (-1, 1))
            return sum(rolled) - 4 * field

        reaction = u * v * v
        return (
            u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
            v + 0.08 * laplacian(v) + reaction - 0.095 * v,
        )

    start = (torch.rand(n, n, device="cuda"), 0.25 * torch.rand(n, n, device="cuda"))
    diffuse = {"op": "stencil", "weights": LAPLACIAN, "boundary": "wrap"}
    feed = "u + 0.16*du - u*y*y + 0.035*(1 - u)"
    kill = "y + 0.08*dy + u*y*y - 0.095*y"
    body = [
        {**diffuse, "in": "u", "out": "du"},
        {**diffuse, "in": "y", "out": "dy"},
        {"op": "map", "in": ["u", "y", "du"], "out": "next_u", "expr": feed},
        {"op": "map", "in": ["u", "y", "dy"], "out": "next_y", "expr": kill},
        {"assign": {"u": "next_u", "y": "next_y"}},
    ]
    pipeline = {
        "inputs": {
            "u": random_input([n, n], "float32"),
            "y": {**random_input([n, n], "float32"), "high": 0.25},
        },
        "steps": [{"repeat": steps, "steps": body}],
    }
    return Entry(n * n * steps / 1e9, "Gcell/s", simulate(advance, start, steps), pipeline)
