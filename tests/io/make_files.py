"""Writes files/ with NumPy, pandas, safetensors and Pillow, for the readers' tests.

Every array counts up from 0 in row-major order, so a test needs no second copy of it.
"""

import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from PIL import Image

FOLDER = Path(__file__).parent / "files"
RAMP = np.arange(24).reshape(2, 3, 4)
TABLE = np.arange(12.0).reshape(4, 3)
PIXELS = np.arange(60, dtype=np.uint8)


def write_arrays() -> None:
    np.save(FOLDER / "fortran.npy", np.asfortranarray(RAMP, dtype=">f4"))
    np.save(FOLDER / "objects.npy", np.array([{}], dtype=object))
    np.save(FOLDER / "fields.npy", np.zeros(2, dtype=[("x", "f4")]))
    for major in (1, 2, 3):
        with (FOLDER / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, RAMP.astype(np.float32), version=(major, 0))


def write_archives() -> None:
    codes = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8")
    members = {code: RAMP.astype(code) for code in codes}
    members |= {"bool": np.array([False, True]), "scalar": np.zeros(()), "empty": np.zeros((0, 3))}
    np.savez(FOLDER / "stored.npz", allow_pickle=False, **members)
    np.savez_compressed(FOLDER / "compressed.npz", allow_pickle=False, **members)
    safetensors.numpy.save_file(members, FOLDER / "all.safetensors", metadata={"format": "np"})
    with zipfile.ZipFile(FOLDER / "single.npz", "w") as archive:
        array = (FOLDER / "version1.npy").read_bytes()
        archive.writestr(zipfile.ZipInfo("a.npy"), array, zipfile.ZIP_DEFLATED)


def write_tables() -> None:
    np.savetxt(FOLDER / "savetxt.txt", TABLE, header="a b c", footer="end")
    frame = pd.DataFrame(TABLE, columns=["time, s", 'size\n"mm"', "größe"])
    frame.to_csv(FOLDER / "pandas.csv")
    frame.to_csv(FOLDER / "pandas-german.csv", sep=";", decimal=",", encoding="latin-1")
    frame.to_csv(FOLDER / "pandas-utf16.tsv", sep="\t", index=False, encoding="utf-16")
    frame.to_csv(FOLDER / "pandas-quoted.csv", quoting=1, lineterminator="\r\n")
    pd.DataFrame(TABLE).to_csv(FOLDER / "pandas-unnamed.csv")
    pd.DataFrame(TABLE, index=pd.date_range("2024-01-01", periods=4)).to_csv(
        FOLDER / "pandas-dates.csv"
    )


def write_grey_png(name: str, height: int, width: int, rows: bytes, interlace: int = 0) -> None:
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlace)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (FOLDER / name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_interlaced(grey: np.ndarray) -> None:
    """Pillow reads interlaced images but does not write them."""
    adam7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2))
    passes = [grey[y::dy, x::dx] for y, x, dy, dx in (*adam7, (1, 0, 2, 1))]
    rows = b"".join(b"\0" + row.tobytes() for rows in passes for row in rows)
    write_grey_png("interlaced.png", grey.shape[0], grey.shape[1], rows, interlace=1)
    assert np.array_equal(np.asarray(Image.open(FOLDER / "interlaced.png")), grey)


def write_liars() -> None:
    write_grey_png("vast.png", 2_000_000, 2_000_000, bytes(100))
    write_grey_png("overflowing.png", 2, 2, bytes(100_000))
    array = (FOLDER / "version1.npy").read_bytes()
    with zipfile.ZipFile(FOLDER / "overflowing.npz", "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.npy"), array + bytes(100_000), zipfile.ZIP_DEFLATED)
        archive.getinfo("a.npy").file_size = len(array)


def write_images() -> None:
    Image.fromarray(PIXELS.reshape(6, 10)).save(FOLDER / "grey.png")
    Image.fromarray(PIXELS.reshape(6, 10)).save(FOLDER / "colour-key.png", transparency=7)
    Image.fromarray(PIXELS.reshape(6, 10).astype(np.uint16)).save(FOLDER / "grey16.png")
    Image.fromarray(PIXELS.reshape(6, 5, 2)).save(FOLDER / "grey-alpha.png")
    Image.fromarray(PIXELS.reshape(4, 5, 3)).save(FOLDER / "rgb.png", dpi=(72, 72))
    Image.fromarray(PIXELS.reshape(3, 5, 4)).save(FOLDER / "rgba.png")
    Image.fromarray(np.array([[False, True]])).save(FOLDER / "bilevel.png")
    indexed = Image.fromarray(PIXELS[:4].reshape(2, 2))
    indexed.putpalette(PIXELS[:12].tobytes())
    indexed.save(FOLDER / "palette.png")
    write_interlaced(PIXELS.reshape(6, 10))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_arrays()
    write_archives()
    write_tables()
    write_images()
    write_liars()
