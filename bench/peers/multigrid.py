"""Multigrid V-cycles in float64."""

import jax
import jax.numpy as jnp

from .common import Array, Call, Params, jitted, neighbours, normal


def smooth(u: Array, f: Array) -> Array:
    parity = (jnp.arange(len(u))[:, None] + jnp.arange(len(u))) % 2
    for colour in 0, 1, 0, 1:
        # The barrier stops XLA from computing each sweep again inside the next.
        swept = jnp.where(parity == colour, (f + neighbours(jnp, u)) / 4, u)
        u = jax.lax.optimization_barrier(swept)
    return u


def cycle(u: Array, f: Array) -> Array:
    n = len(u)
    if n == 1:
        return f / 4
    u = smooth(u, f)
    r = f + neighbours(jnp, u) - 4 * u
    r = r[1::2] + (r[:-1:2] + r[2::2]) / 2
    r = r[:, 1::2] + (r[:, :-1:2] + r[:, 2::2]) / 2
    e = jnp.pad(cycle(jnp.zeros_like(r), r), 1).repeat(2, 0).repeat(2, 1)[1:-1, 1:-1]
    return smooth(u + (e[:-1, :-1] + e[1:, :-1] + e[:-1, 1:] + e[1:, 1:])[:n, :n] / 4, f)


def with_jax(params: Params) -> Call:
    jax.config.update("jax_enable_x64", True)

    def run(f: Array) -> object:
        return jax.lax.fori_loop(0, params["steps"], lambda _, u: cycle(u, f), jnp.zeros_like(f))

    return jitted(run, normal(jnp, params["n"], params["n"], dtype="float64"))
