"""Writes deblur.yaml's picture and point-spread function, and scikit-image's restoration."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage.restoration import richardson_lucy

FOLDER = Path(__file__).parent
HEIGHT, WIDTH, SIDE = 120, 160, 13


def night_sky() -> NDArray[np.float64]:
    """Drawn at four times the size, for smooth edges."""
    picture = Image.new("L", (4 * WIDTH, 4 * HEIGHT), 3)
    draw = ImageDraw.Draw(picture)
    random = np.random.default_rng(1)
    for x, y, radius in random.uniform((30, 30, 2), (610, 320, 5), (45, 3)):
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), 230)
    draw.ellipse((250, 110, 390, 250), 170)
    draw.ellipse((180, 150, 460, 210), outline=230, width=7)
    draw.pieslice((250, 110, 390, 250), 180, 360, 170)
    draw.text((320, 390), "Saturn, shaken", 230, ImageFont.load_default(72), anchor="mm")
    return np.asarray(picture.reduce(4)) / 255


def camera_shake() -> NDArray[np.float64]:
    """A hook with no symmetry, so that a filter flipped the wrong way would show."""
    time = np.linspace(0, 1, 1000)
    rows, columns = 2 + 9 * np.sin(2.4 * time) ** 2, 1 + 11 * time**1.3
    counts = np.histogram2d(rows, columns, SIDE, [[0, SIDE], [0, SIDE]])[0]
    return np.asarray(counts)


if __name__ == "__main__":
    shake = camera_shake()
    np.savetxt(FOLDER / "shake.txt", shake, "%3d", header="How long the light fell on each pixel")
    psf = shake / shake.sum()
    blurred = np.round(255 * ndimage.convolve(night_sky(), psf, mode="constant"))
    Image.fromarray(blurred.astype(np.uint8)).save(FOLDER / "shaken.png")
    samples = {
        f"after_{passes}": richardson_lucy(blurred / 255, psf, passes, clip=False)[::3, ::3]
        for passes in (2, 100)
    }
    stored = {name: sample.astype(np.float32) for name, sample in samples.items()}
    np.savez_compressed(FOLDER / "deblur.npz", allow_pickle=False, **stored)
