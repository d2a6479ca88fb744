"""The race's workloads, as pipelines. kernels.py and solver.py run them on the peers."""

import math
from dataclasses import dataclass

import numpy as np
from ours import Json, Weights, random_input, star


@dataclass(frozen=True)
class Dot:
    dtype: str
    n: int
    unit = "GB/s"

    def work(self) -> float:
        return 2 * self.n * int(self.dtype[-2:]) / 8e9

    def pipeline(self) -> Json:
        return {
            "inputs": {name: random_input([self.n], self.dtype) for name in "ab"},
            "steps": [{"op": "dot", "in": ["a", "b"], "out": "y"}],
        }


@dataclass(frozen=True)
class Matmul:
    dtype: str
    m: int
    n: int
    k: int
    precision: str = "full"
    unit = "TFLOP/s"

    def work(self) -> float:
        return 2 * self.m * self.n * self.k / 1e12

    def shapes(self) -> dict[str, tuple[int, int]]:
        return {"a": (self.m, self.k), "b": (self.k, self.n)}

    def pipeline(self) -> Json:
        inputs = {name: random_input(s, self.dtype, "normal") for name, s in self.shapes().items()}
        step = {"op": "matmul", "in": ["a", "b"], "out": "y", "precision": self.precision}
        return {"inputs": inputs, "steps": [step]}


@dataclass(frozen=True)
class Stencil:
    dtype: str
    shape: tuple[int, ...]
    weights: Weights
    iterations: int
    unit = "Gcell/s"

    def work(self) -> float:
        return math.prod(self.shape) * self.iterations / 1e9

    def pipeline(self) -> Json:
        step = {"op": "stencil", "in": ["u"], "out": "y", "weights": self.weights.tolist()}
        return {
            "inputs": {"u": random_input(self.shape, self.dtype)},
            "steps": [{**step, "iterations": self.iterations}],
        }


@dataclass(frozen=True)
class ConjugateGradient:
    """The 2-D Poisson problem in float64, in plain steps that name no kernel."""

    n: int
    iterations: int = 200
    unit = "iterations/s"

    def work(self) -> float:
        return self.iterations

    def pipeline(self) -> Json:
        laplacian = [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]
        body = [
            {"op": "stencil", "in": "p", "out": "ap", "weights": laplacian},
            {"op": "dot", "in": ["p", "ap"], "out": "pap"},
            {"op": "map", "out": "r", "expr": "r - rr / pap * ap"},
            {"op": "dot", "in": ["r", "r"], "out": "rr_next"},
            {"op": "map", "out": "y", "expr": "y + rr / pap * p"},
            {"op": "map", "out": "p", "expr": "r + rr_next / rr * p"},
            {"assign": {"rr": "rr_next"}},
        ]
        return {
            "inputs": {
                "r": random_input([self.n, self.n], "float64"),
                "y": {"shape": [self.n, self.n], "dtype": "float64", "fill": 0},
            },
            "steps": [
                {"assign": {"p": "r"}},
                {"op": "dot", "in": ["r", "r"], "out": "rr"},
                {"repeat": self.iterations, "steps": body},
            ],
        }


Workload = Dot | Matmul | Stencil | ConjugateGradient

RAMP = np.arange(1, 10).reshape(3, 3) / 45

WORKLOADS: dict[str, Workload] = {
    "dot-f32-2^28": Dot("float32", 2**28),
    "dot-f64-2^27": Dot("float64", 2**27),
    "dot-bf16-2^29": Dot("bfloat16", 2**29),
    "matmul-f32-1024": Matmul("float32", 1024, 1024, 1024),
    "matmul-f32-4096": Matmul("float32", 4096, 4096, 4096),
    "matmul-f32-8192": Matmul("float32", 8192, 8192, 8192),
    "matmul-f32-odd": Matmul("float32", 4097, 3001, 5003),
    "matmul-f32-gemv": Matmul("float32", 16384, 1, 16384),
    "matmul-tf32-4096": Matmul("float32", 4096, 4096, 4096, "tf32"),
    "matmul-bf16-4096": Matmul("bfloat16", 4096, 4096, 4096),
    "matmul-bf16-8192": Matmul("bfloat16", 8192, 8192, 8192),
    "matmul-f64-4096": Matmul("float64", 4096, 4096, 4096),
    "stencil-1d-7pt-once": Stencil("float32", (2**28,), np.full(7, 1 / 7), 1),
    "stencil-2d-5pt-f32": Stencil("float32", (8192, 8192), star(2), 240),
    "stencil-2d-5pt-f64": Stencil("float64", (8192, 8192), star(2), 240),
    "stencil-2d-9pt-odd": Stencil("float32", (7001, 9003), RAMP, 101),
    "stencil-2d-5pt-small": Stencil("float32", (512, 512), star(2), 2400),
    "stencil-3d-7pt": Stencil("float32", (512,) * 3, star(3), 120),
    "stencil-3d-25pt": Stencil("float32", (512,) * 3, star(3, 4), 20),
    "cg-256": ConjugateGradient(256),
    "cg-4096": ConjugateGradient(4096),
}
