"""Writes the examples' data files, and their expected results by NumPy and SciPy alone."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage, optimize, special

Array = NDArray[np.float64]
FOLDER = Path(__file__).parent
LAYER_WIDTHS = (2, 16, 16, 3)


def tour() -> Array:
    time = np.linspace(0, 12, 200)[:, None]
    noise = np.random.default_rng(1).normal(0, 0.3, (200, 8))
    readings = np.sin(time + np.arange(8) / 2) + noise
    np.savetxt(FOLDER / "sensors.csv", readings, "%.3f", ",", header="One column a sensor")
    smooth = np.loadtxt(FOLDER / "sensors.csv", delimiter=",")
    for _ in range(4):
        smooth = ndimage.correlate1d(smooth, [0.25, 0.5, 0.25], axis=0, mode="nearest")
    return smooth.T @ smooth / 200


def wave() -> Array:
    n, middle = 400, 200
    i, j = np.indices((n, n)) - middle
    speed = np.where(i > 16, 0.5, np.where((i + 95) ** 2 + (j + 50) ** 2 < 40**2, 0.3, 0.42))
    old = u = np.zeros((n, n))
    trace = []
    for t in range(110):
        old, u = u, 2 * u - old + speed**2 * ndimage.laplace(u, mode="constant")
        phase = (np.pi / 24 * (t - 30)) ** 2
        u[middle, middle] += (1 - 2 * phase) * np.exp(-phase)
        trace.append(u[middle, middle + 10])
    return np.array(trace)


def gray_scott(feed: float = 0.0545, kill: float = 0.062) -> Array:
    i, j = np.indices((256, 256)) - 128
    v = 0.5 * ((abs(i) < 4) & (abs(j + (i > 0)) < 7))
    u = 1 - v
    for _ in range(50):
        reaction = u * v * v
        u = u + 0.2 * ndimage.laplace(u, mode="wrap") - reaction + feed * (1 - u)
        v = v + 0.1 * ndimage.laplace(v, mode="wrap") + reaction - (feed + kill) * v
    return np.array(v[120:136, 120:136])


def write_shapes() -> None:
    picture = Image.new("RGB", (640, 480), "#bfe3f5")
    draw = ImageDraw.Draw(picture)
    draw.ellipse((440, 40, 570, 170), "#f9a620")
    draw.polygon([(-40, 380), (170, 90), (300, 270), (380, 190), (600, 380)], "#5b6c8f")
    draw.rectangle((0, 360, 640, 480), "#4c9a52")
    draw.rectangle((400, 320, 540, 430), "#f4efe6")
    draw.polygon([(380, 320), (470, 245), (560, 320)], "#b23a2e")
    draw.rectangle((450, 365, 490, 430), "#40291c")
    picture.reduce(4).save(FOLDER / "shapes.png")

    colour = np.asarray(Image.open(FOLDER / "shapes.png")) / 255
    for axis in (0, 1):
        colour = ndimage.correlate1d(colour, [0.25, 0.5, 0.25], axis=axis)
    grey = colour @ [0.299, 0.587, 0.114]
    edges = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1)) / 4
    Image.fromarray(np.round(edges * 65535).astype(np.uint16)).save(FOLDER / "shapes-edges.png")


def unpack(flat: Array) -> dict[str, Array]:
    model = {}
    for layer, (inputs, outputs) in enumerate(pairwise(LAYER_WIDTHS), 1):
        weight, bias, flat = np.split(flat, [inputs * outputs, (inputs + 1) * outputs])
        model[f"fc{layer}.weight"] = weight.reshape(outputs, inputs)
        model[f"fc{layer}.bias"] = bias
    return model


def logits(model: dict[str, Array], points: Array) -> Array:
    hidden = np.tanh(points @ model["fc1.weight"].T + model["fc1.bias"])
    hidden = np.maximum(hidden @ model["fc2.weight"].T + model["fc2.bias"], 0)
    return np.array(hidden @ model["fc3.weight"].T + model["fc3.bias"])


def mlp() -> Array:
    arm, radius = np.arange(240) % 3, np.linspace(0.05, 1.4, 240)
    angle = 4 * radius + 2 * np.pi / 3 * arm
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)

    def loss(flat: Array) -> float:
        likelihoods = special.log_softmax(logits(unpack(flat), points), axis=1)
        return float(3e-4 * flat @ flat - likelihoods[np.arange(240), arm].mean())

    count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(LAYER_WIDTHS))
    start = np.random.default_rng(1).normal(0, 0.7, count)
    trained = optimize.minimize(loss, start, method="L-BFGS-B", options={"maxfun": 80_000}).x
    stored = {name: array.astype(np.float32) for name, array in unpack(trained).items()}
    safetensors.numpy.save_file(stored, FOLDER / "spirals.safetensors")

    grid = np.stack(np.meshgrid(np.linspace(-1, 1, 17), np.linspace(-1, 1, 17)), axis=-1)
    model = {name: array.astype(np.float64) for name, array in stored.items()}
    return np.array(special.softmax(logits(model, grid), axis=-1))


def write_tiny_bert(width: int = 24, inner: int = 20, vocabulary: int = 40) -> None:
    tables = {"word": vocabulary, "position": 16, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings": (rows, width) for name, rows in tables.items()}
    norms = ["embeddings.LayerNorm"]
    for at in (f"encoder.layer.{layer}" for layer in range(6)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{at}.attention.{part}"] = (width, width)
        shapes |= {f"{at}.intermediate.dense": (inner, width), f"{at}.output.dense": (width, inner)}
        norms += [f"{at}.attention.output.LayerNorm", f"{at}.output.LayerNorm"]
    rng = np.random.default_rng(1)
    model = {f"{name}.weight": rng.normal(0, 0.2, shape) for name, shape in shapes.items()}
    model |= {f"{name}.weight": rng.normal(1, 0.1, width) for name in norms}
    for name in [name for name in shapes if name.startswith("encoder")] + norms:
        model[f"{name}.bias"] = rng.normal(0, 0.1, len(model[f"{name}.weight"]))
    stored = {name: array.astype(np.float32) for name, array in model.items()}
    safetensors.numpy.save_file(stored, FOLDER / "tiny-bert.safetensors")
    mask = np.arange(11) < np.array([[11], [7], [3]])
    ids = rng.integers(1, vocabulary, mask.shape) * mask
    np.savez_compressed(FOLDER / "tokens.npz", ids=ids, mask=mask.astype(np.int64))


def embed(model: dict[str, Array], ids: NDArray[np.int64], heads: int = 12) -> Array:
    """One sentence, with no padding."""

    def linear(x: Array, at: str) -> Array:
        return np.array(x @ model[f"{at}.weight"].T + model[f"{at}.bias"])

    def norm(x: Array, at: str) -> Array:
        scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-12)
        return np.array(scaled * model[f"{at}.LayerNorm.weight"] + model[f"{at}.LayerNorm.bias"])

    rows = {"word": ids, "position": np.arange(len(ids)), "token_type": 0 * ids}
    x = np.sum([model[f"embeddings.{key}_embeddings.weight"][rows[key]] for key in rows], axis=0)
    x = norm(x, "embeddings")
    for at in (f"encoder.layer.{layer}" for layer in range(6)):
        parts = (linear(x, f"{at}.attention.self.{part}") for part in ("query", "key", "value"))
        h = np.hstack(
            [
                special.softmax(q @ k.T / np.sqrt(k.shape[1]), axis=1) @ v
                for q, k, v in zip(*(np.hsplit(part, heads) for part in parts), strict=True)
            ]
        )
        x = norm(x + linear(h, f"{at}.attention.output.dense"), f"{at}.attention.output")
        h = linear(x, f"{at}.intermediate.dense")
        x = norm(x + linear(h * special.ndtr(h), f"{at}.output.dense"), f"{at}.output")
    return np.array(x.mean(0) / np.linalg.norm(x.mean(0)))


def minilm() -> Array:
    write_tiny_bert()
    stored = safetensors.numpy.load_file(FOLDER / "tiny-bert.safetensors")
    model = {name: array.astype(np.float64) for name, array in stored.items()}
    tokens = np.load(FOLDER / "tokens.npz")
    sentences = zip(tokens["ids"], tokens["mask"], strict=True)
    return np.array([embed(model, ids[mask == 1]) for ids, mask in sentences])


def two_mm(ni: int = 40, nj: int = 50, nk: int = 70, nl: int = 80) -> Array:
    a = np.fromfunction(lambda i, j: (i * j + 1) % ni / ni, (ni, nk))
    b = np.fromfunction(lambda i, j: i * (j + 1) % nj / nj, (nk, nj))
    c = np.fromfunction(lambda i, j: (i * (j + 3) + 1) % nl / nl, (nj, nl))
    d = np.fromfunction(lambda i, j: i * (j + 2) % nk / nk, (ni, nl))
    return np.array(1.5 * a @ b @ c + 1.2 * d)


def atax(m: int = 116, n: int = 124) -> Array:
    a = np.fromfunction(lambda i, j: (i + j) % n / (5 * m), (m, n))
    return np.array(a.T @ (a @ (1 + np.arange(n) / n)))


def fdtd(nx: int = 60, ny: int = 80, steps: int = 40) -> Array:
    i, j = np.indices((nx, ny))
    ex, ey, hz = i * (j + 1) / nx, i * (j + 2) / ny, i * (j + 3) / nx
    for t in range(steps):
        ey[0] = t
        ey[1:] -= 0.5 * np.diff(hz, axis=0)
        ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
        hz[:-1, :-1] -= 0.7 * (np.diff(ex, axis=1)[:-1] + np.diff(ey, axis=0)[:, :-1])
    return np.array(hz)


if __name__ == "__main__":
    write_shapes()
    np.save(FOLDER / "minilm.npy", minilm())
    correlation = tour()
    expected = {"correlation": correlation, "strength": np.array(np.sum(correlation**2))}
    expected |= {"wave": wave(), "gray_scott": gray_scott(), "mlp": mlp()}
    expected |= {"2mm": two_mm(), "atax": atax(), "fdtd": fdtd()}
    np.savez_compressed(FOLDER / "expected.npz", allow_pickle=False, **expected)
