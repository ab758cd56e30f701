"""Makes up folders whose pictures all fall into one group, or into a few large ones."""

from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from PIL import ExifTags, Image, ImageOps

from benchmarks import dead_leaves

FRAME_SIZE = 160, 120
_FIRST_EXPOSURE = datetime(2024, 6, 1, 8)
_BETWEEN_FRAMES = timedelta(seconds=30)


def time_lapse(folder: Path, frames: int, *, dated: bool = False) -> Path:
    """Writes a fixed camera's frames, and gives the folder. If `dated`, each has a capture time."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(frames):
        exif = Image.Exif()
        if dated:
            taken = _FIRST_EXPOSURE + number * _BETWEEN_FRAMES
            tags = exif.get_ifd(ExifTags.IFD.Exif)
            tags[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
        frame = dead_leaves.time_lapse(number).resize(FRAME_SIZE, Image.Resampling.LANCZOS)
        frame.save(folder / f"frame{number:06}.jpg", quality=85, exif=exif)
    return folder


def saves(folder: Path, count: int) -> Path:
    """Writes one picture so many times, each with other bytes, and gives the folder.

    The first is the original. The others have another quality, and half of them a smaller size.
    """
    folder.mkdir(parents=True, exist_ok=True)
    first = folder / "save000000.jpg"
    dead_leaves.picture(0, 3).save(first, quality=95)
    with Image.open(first) as original:
        for number in range(1, count):
            rng = Random(number)
            copy = ImageOps.scale(original, rng.uniform(0.5, 1)) if number % 2 else original
            copy.save(
                folder / f"save{number:06}.jpg",
                quality=rng.randint(40, 92),
                comment=f"Save {number}",
            )
    return folder
