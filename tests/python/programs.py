"""Small pipelines, and what NumPy says they give."""

import kernelpipe as kp
import numpy as np


def host(array):
    for method in "cpu", "get":
        if hasattr(array, method):
            array = getattr(array, method)()
    return np.asarray(array)


def pipeline(steps, inputs=("x",), outputs=("y",), expect=None, **options):
    document = {"inputs": dict.fromkeys(inputs, "given"), "steps": steps, "outputs": outputs}
    return kp.Pipeline(document | ({"expect": expect} if expect else {}), **options)


def map_step(out, expr, **more):
    return {"op": "map", "out": out, "expr": expr, **more}


def wave(passes, **options):
    """Three buffers rotate, and `speed` is read in place."""
    expr = "2*u - old + speed * (shift(u, 1, 0) + shift(u, 0, -1) - 2*u)"
    steps = [map_step("new", expr, boundary="wrap"), {"assign": {"old": "u", "u": "new"}}]
    loop = {"repeat": passes, "steps": steps}
    return pipeline([loop], ("u", "old", "speed"), ("u", "old"), **options)


def wave_by_numpy(passes, u, old, speed):
    for _ in range(passes):
        u, old = 2 * u - old + speed * (np.roll(u, -1, 0) + np.roll(u, 1, 1) - 2 * u), u
    return {"u": u, "old": old}


def wave_inputs(rng, shape=(37, 53)):
    return {name: 0.1 * rng.random(shape) for name in ("u", "old", "speed")}


def halving(repeat, **options):
    """Halves x until it is small, and collects each value."""
    steps = [map_step("x", "x / 2"), {"op": "reduce", "in": "x", "out": "top", "kind": "max"}]
    loop = {"repeat": repeat, "while": "top > 1", "collect": {"seen": "x"}, "steps": steps}
    return pipeline([steps[1], loop], outputs=("x", "seen"), **options)
