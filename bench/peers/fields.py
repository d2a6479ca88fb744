"""Loops whose state is a few fields of one shape."""

import jax
import jax.numpy as jnp
import torch

from .common import Array, Call, Library, Params, indices, jitted, neighbours, padded, uniform

State = tuple[Array, ...]


def advance(library: Library, name: str, state: State, t: Array) -> tuple[State, Array]:
    """Gives the new state, and what a receiver hears."""
    if name == "wave":
        u, old, speed, i = state
        middle = len(u) // 2
        pulse = library.exp(-(((t - 30) / 8) ** 2))
        source = library.where((i[:, None] == middle) & (i == middle), pulse, 0)
        new = 2 * u - old + speed**2 * (neighbours(library, u) - 4 * u) + source
        return (new, u, speed, i), new[middle, middle + 3] + 0
    if name == "gray-scott":
        u, v = state
        du, dv = (
            sum(library.roll(f, by, axis) for axis in (0, 1) for by in (-1, 1)) - 4 * f
            for f in state
        )
        reaction = u * v * v
        return (
            u + 0.16 * du - reaction + 0.035 * (1 - u),
            v + 0.08 * dv + reaction - 0.095 * v,
        ), None
    if name == "fdtd":
        ex, ey, hz = state
        ey = ey - 0.5 * (hz - padded(library, hz)[:-2, 1:-1])
        ex = ex - 0.5 * (hz - padded(library, hz)[1:-1, :-2])
        curl = padded(library, ex)[1:-1, 2:] - ex + padded(library, ey)[2:, 1:-1] - ey
        return (ex, ey, hz - 0.7 * curl), None
    return ((jax.nn if library is jnp else torch).softmax(state[0], -1),), None


def start(library: Library, params: Params) -> State:
    if params["name"] == "softmax":
        return (uniform(library, params["rows"], params["columns"]),)
    n = params["n"]
    a, b, c = (uniform(library, n, n) for _ in range(3))
    if params["name"] == "wave":
        return a, b, 0.3 + 0.2 * c, indices(library, n)
    return (a, b / 4) if params["name"] == "gray-scott" else (a, b, c)


def with_jax(params: Params) -> Call:
    def step(state: State, t: Array) -> tuple[State, Array]:
        state, heard = advance(jnp, params["name"], state, t)
        # Or XLA would compute each step again inside the next.
        return jax.lax.optimization_barrier(state), heard

    times = jnp.arange(params["steps"], dtype="float32")
    # Six steps bring two or three rotating buffers back to where they were, so XLA copies none.
    return jitted(lambda state: jax.lax.scan(step, state, times, unroll=6), start(jnp, params))


def with_torch(params: Params) -> Call:
    name, first = params["name"], start(torch, params)
    step = torch.compile(lambda state, t: advance(torch, name, state, t), dynamic=False)
    times = [torch.tensor(float(t), device="cuda") for t in range(params["steps"])]

    def run() -> None:
        state = first
        for t in times:
            state, _ = step(state, t)

    return run
