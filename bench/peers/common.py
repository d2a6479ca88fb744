"""What the peers' programs share."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

Array = Any  # of JAX or of PyTorch
Library = Any  # jax.numpy or torch
Params = dict[str, Any]
Call = Callable[[], object]

RANDOM = np.random.default_rng(0)


def array(library: Library, values: Any, dtype: str = "float32") -> Array:
    if library is jnp:
        return jnp.asarray(values, dtype)
    return torch.as_tensor(values, dtype=getattr(torch, dtype), device="cuda")


def uniform(library: Library, *shape: int) -> Array:
    return array(library, RANDOM.random(shape, np.float32))


def normal(library: Library, *shape: int, dtype: str = "float32", std: float = 1) -> Array:
    return array(library, std * RANDOM.standard_normal(shape, np.float32), dtype)


def indices(library: Library, count: int) -> Array:
    return jnp.arange(count) if library is jnp else torch.arange(count, device="cuda")


def padded(library: Library, u: Array, by: int = 1) -> Array:
    """With zeros on every side."""
    return jnp.pad(u, by) if library is jnp else torch.nn.functional.pad(u, (by,) * 2 * u.ndim)


def neighbours(library: Library, u: Array) -> Array:
    p = padded(library, u)
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]


def jitted(function: Callable[..., object], *arguments: object) -> Call:
    compiled = jax.jit(function).lower(*arguments).compile()
    return lambda: compiled(*arguments)


def repeated(step: Callable[[Any], Any], start: Any, steps: int) -> Call:
    """A loop in Python, round one step under torch.compile."""
    compiled = torch.compile(step, dynamic=False)

    def run() -> object:
        state = start
        for _ in range(steps):
            state = compiled(state)
        return state

    return run
