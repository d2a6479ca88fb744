"""Lloyd's iterations."""

import jax
import jax.numpy as jnp

from .common import Array, Call, Params, jitted, normal


def with_jax(params: Params) -> Call:
    k = params["k"]

    def run(x: Array) -> object:
        def step(_: Array, c: Array) -> Array:
            label = ((c * c).sum(1) - 2 * x @ c.T).argmin(1)
            counts = jnp.maximum(jnp.bincount(label, length=k), 1)
            return jax.ops.segment_sum(x, label, k) / counts[:, None]

        return jax.lax.fori_loop(0, params["steps"], step, x[:k])

    jax.config.update("jax_default_matmul_precision", "highest")
    return jitted(run, normal(jnp, params["n"], params["d"]))
