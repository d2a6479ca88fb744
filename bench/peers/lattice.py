"""The D2Q9 lid-driven cavity, with an array for each direction."""

import jax
import jax.numpy as jnp
import torch

from .common import Array, Call, Library, Params, indices, jitted, repeated, uniform

CX = [0, 1, 0, -1, 0, 1, -1, -1, 1]
CY = [0, 0, 1, 0, -1, 1, 1, -1, -1]
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def advance(library: Library, f: tuple[Array, ...]) -> tuple[Array, ...]:
    n = len(f[0])
    i, j = indices(library, n)[:, None], indices(library, n)[None]
    g = []
    for k, (cx, cy, weight) in enumerate(zip(CX, CY, WEIGHTS)):
        wall = (i - cy < 0) | (i - cy >= n) | (j - cx < 0) | (j - cx >= n)
        bounced = f[OPPOSITE[k]] + (i - cy >= n) * (0.6 * weight * cx)
        g.append(library.where(wall, bounced, library.roll(f[k], (cy, cx), (0, 1))))
    rho = sum(g)
    ux, uy = (sum(c * x for c, x in zip(along, g) if c) / rho for along in (CX, CY))
    omega = 1 / (3 * 0.1 * n / 1000 + 0.5)
    relaxed = []
    for x, cx, cy, weight in zip(g, CX, CY, WEIGHTS):
        cu = 3 * (cx * ux + cy * uy)
        equilibrium = weight * rho * (1 + cu + 0.5 * cu**2 - 1.5 * (ux * ux + uy * uy))
        relaxed.append(x + omega * (equilibrium - x))
    return tuple(relaxed)


def at_rest(library: Library, n: int) -> tuple[Array, ...]:
    like = uniform(library, n, n)
    return tuple(library.full_like(like, weight) for weight in WEIGHTS)


def with_jax(params: Params) -> Call:
    def run(f: tuple[Array, ...]) -> object:
        return jax.lax.fori_loop(0, params["steps"], lambda _, f: advance(jnp, f), f, unroll=2)

    return jitted(run, at_rest(jnp, params["n"]))


def with_torch(params: Params) -> Call:
    return repeated(lambda f: advance(torch, f), at_rest(torch, params["n"]), params["steps"])
