"""A 3-D acoustic shot of 8th order, with a plane of receivers and snapshots."""

import math

import jax
import jax.numpy as jnp
import torch

from .common import Array, Call, Library, Params, array, indices, jitted, normal, padded, uniform


def advance(
    library: Library, u: Array, old: Array, medium: Array, depth: int, pulse: Array
) -> Array:
    c2, damp, sources = medium
    n = len(u)
    p, m = padded(library, u, 4), slice(4, n + 4)
    total = -205 / 24 * u + (indices(library, n) == depth)[:, None, None] * sources * pulse
    for r, weight in enumerate([8 / 5, -1 / 5, 8 / 315, -1 / 560], 1):
        a, b = slice(4 - r, n + 4 - r), slice(4 + r, n + 4 + r)
        total += weight * (
            p[a, m, m] + p[b, m, m] + p[m, a, m] + p[m, b, m] + p[m, m, a] + p[m, m, b]
        )
    return (2 * u - (1 - damp) * old + c2 * total) / (1 + damp)


def listen(library: Library, plane: Array, x: Array, y: Array) -> Array:
    i, j = (at.astype(int) if library is jnp else at.long() for at in (x, y))
    near, far = ((1 - y % 1) * plane[row, j] + y % 1 * plane[row, j + 1] for row in (i, i + 1))
    return (1 - x % 1) * near + x % 1 * far


def survey(library: Library, params: Params) -> tuple[Array, Array, Array]:
    """The medium, the receivers, and the wavelet of each frame."""
    n, pad = params["n"], params["pad"]
    ones = array(library, [1.0] * n)
    cube = ones[:, None, None] * ones[:, None] * ones
    receivers = pad + uniform(library, 2, params["nrec"]) * (n - 2 * pad - 1)
    a = (math.pi * 0.02 * (indices(library, params["steps"] * params["every"]) - 50)) ** 2
    wavelet = ((1 - 2 * a) * library.exp(-a)).reshape(params["steps"], -1)
    return (0.04 * cube, 0.01 * cube, normal(library, n, n)), receivers, wavelet


def with_jax(params: Params) -> Call:
    pad = params["pad"]

    def run(medium: Array, receivers: Array, wavelet: Array) -> object:
        def step(state: Array, pulse: Array) -> tuple[Array, Array]:
            new = advance(jnp, state[0], state[1], medium, pad + 2, pulse)
            return (new, state[0]), listen(jnp, new[pad + 4], receivers[0], receivers[1])

        def frame(state: Array, pulses: Array) -> tuple[Array, Array]:
            state, rows = jax.lax.scan(step, state, pulses, unroll=5)
            return state, (state[0], rows)

        return jax.lax.scan(frame, (jnp.zeros_like(medium[0]),) * 2, wavelet)[1]

    return jitted(run, *survey(jnp, params))


def with_torch(params: Params) -> Call:
    pad = params["pad"]
    medium, (x, y), wavelet = survey(torch, params)
    step = torch.compile(
        lambda u, old, pulse: advance(torch, u, old, medium, pad + 2, pulse), dynamic=False
    )
    hear = torch.compile(lambda u: listen(torch, u[pad + 4], x, y), dynamic=False)
    frames = [[pulse.clone() for pulse in frame] for frame in wavelet]
    start = torch.zeros_like(medium[0]), torch.zeros_like(medium[0])

    def run() -> object:
        (u, old), kept = start, []
        for frame in frames:
            for pulse in frame:
                u, old = step(u, old, pulse), u
                kept.append(hear(u))
            kept.append(u)
        return kept

    return run
