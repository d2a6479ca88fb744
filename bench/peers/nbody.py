"""Gravity between all pairs of bodies."""

import jax
import jax.numpy as jnp
import torch

from .common import Array, Call, Library, Params, jitted, normal, repeated

State = tuple[tuple[Array, ...], tuple[Array, ...]]  # positions and velocities, by axis


def advance(library: Library, state: State) -> State:
    position, velocity = state
    apart = [x[None, :] - x[:, None] for x in position]
    r2 = apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2 + 0.01
    pull = 1 / (r2 * library.sqrt(r2))
    velocity = tuple(v + 1e-3 * (d * pull).sum(1) for v, d in zip(velocity, apart))
    return tuple(x + 1e-3 * v for x, v in zip(position, velocity)), velocity


def start(library: Library, n: int) -> State:
    return tuple(normal(library, n) for _ in "xyz"), tuple(0 * normal(library, n) for _ in "xyz")


def with_jax(params: Params) -> Call:
    def run(state: State) -> object:
        return jax.lax.fori_loop(0, params["steps"], lambda _, s: advance(jnp, s), state)

    return jitted(run, start(jnp, params["n"]))


def with_torch(params: Params) -> Call:
    return repeated(lambda s: advance(torch, s), start(torch, params["n"]), params["steps"])
