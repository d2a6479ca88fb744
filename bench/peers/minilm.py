"""One forward pass of MiniLM-L6, with each library's own attention."""

from typing import Any

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as functional

from .common import RANDOM, Array, Call, Library, Params, array, jitted, normal

Weights = dict[str, Any]
LINEAR = {**dict.fromkeys("qkvo", (384, 384)), "up": (1536, 384), "down": (384, 1536)}


def model(library: Library, params: Params) -> tuple[Weights, Array, Array]:
    """The weights, the tokens and their mask."""

    def draw(*shape: int) -> Array:
        return normal(library, *shape, dtype=params["dtype"], std=0.05)

    def layer() -> Weights:
        linear = {name: (draw(*shape), draw(shape[0])) for name, shape in LINEAR.items()}
        return {**linear, "first": (draw(384), draw(384)), "second": (draw(384), draw(384))}

    weights = {"words": draw(30522, 384), "places": draw(params["s"], 384), "kind": draw(384)}
    weights |= {"norm": (draw(384), draw(384)), "layers": [layer() for _ in range(6)]}
    ids = array(library, RANDOM.integers(0, 30522, (params["b"], params["s"])), "int32")
    return weights, ids, ids[:, None, None] >= 0


def with_jax(params: Params) -> Call:
    def linear(x: Array, p: Array) -> Array:
        return x @ p[0].T + p[1]

    def norm(x: Array, p: Array) -> Array:
        scale = jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-12)
        return (x - x.mean(-1, keepdims=True)) * scale * p[0] + p[1]

    def run(w: Weights, ids: Array, mask: Array) -> object:
        x = norm(w["words"][ids] + w["places"] + w["kind"], w["norm"])
        for p in w["layers"]:
            q, k, v = (linear(x, p[name]).reshape(*ids.shape, 12, 32) for name in "qkv")
            h = jax.nn.dot_product_attention(q, k, v, mask=mask)
            x = norm(x + linear(h.reshape(x.shape), p["o"]), p["first"])
            h = jax.nn.gelu(linear(x, p["up"]), approximate=False)
            x = norm(x + linear(h, p["down"]), p["second"])
        return x

    if params["dtype"] == "float32":
        jax.config.update("jax_default_matmul_precision", "highest")
    return jitted(run, *model(jnp, params))


def with_torch(params: Params) -> Call:
    w, ids, mask = model(torch, params)
    b, s = ids.shape

    def norm(x: Array, p: Array) -> Array:
        return functional.layer_norm(x, (384,), p[0], p[1], 1e-12)

    def layer(x: Array, p: Weights) -> Array:
        q, k, v = (
            functional.linear(x, *p[name]).view(b, s, 12, 32).transpose(1, 2) for name in "qkv"
        )
        h = functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        x = norm(x + functional.linear(h.transpose(1, 2).reshape(b, s, 384), *p["o"]), p["first"])
        h = functional.gelu(functional.linear(x, *p["up"]))
        return norm(x + functional.linear(h, *p["down"]), p["second"])

    compiled = torch.compile(layer, dynamic=False)

    def run() -> object:
        x = norm(w["words"][ids] + w["places"] + w["kind"], w["norm"])
        for p in w["layers"]:
            x = compiled(x, p)
        return x

    return run
