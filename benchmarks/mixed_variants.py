"""Makes libraries for `benchmarks.mixed`.

Usage: python -m benchmarks.mixed_variants knife-edge OUT
       python -m benchmarks.mixed_variants no-exif OUT LIBRARY
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import calib
from calib.io.csv_files import to_csv


def knife_edge(out: Path, *, pairs: int = 600) -> None:
    """Writes pairs of copies, and calls one in 19 at each distance different for no reason."""
    rng = np.random.default_rng(0)
    media = out / "media"
    distances = []
    rows = []
    media.mkdir(parents=True)
    for n in range(pairs):
        image = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((96, 72))
        original = media / f"{n}.png"
        copy = media / f"{n}.jpg"
        image.save(original)
        image.reduce(2).save(copy, quality=int(rng.integers(30, 90)))
        distances.append(calib.fingerprint(original).distance(calib.fingerprint(copy)))
    for place, n in enumerate(np.argsort(distances, kind="stable")):
        rows += [(f"{n}.png", str(n)), (f"{n}.jpg", str(n) if place % 19 else f"{n}-other")]
    (out / "truth.csv").write_text(to_csv(["path", "group"], rows))


def no_exif(out: Path, library: Path) -> None:
    """Copies a library, whose JPEGs lose their EXIF and nothing else."""
    shutil.copytree(library, out)
    for path in (out / "media").rglob("*"):
        if path.is_file() and (data := path.read_bytes()).startswith(b"\xff\xd8"):
            path.write_bytes(data.replace(b"Exif\0\0", b"None\0\0", 1))


if __name__ == "__main__":
    {"knife-edge": knife_edge, "no-exif": no_exif}[sys.argv[1]](*map(Path, sys.argv[2:]))
