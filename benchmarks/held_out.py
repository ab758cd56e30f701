"""Builds a library of copies with edits in combination, to keep out of development.

python -m benchmarks.held_out PHOTOS OUT [--seed 0]

PHOTOS holds distinct photographs. OUT gets `media/`, with each of them and one or two copies, and
`truth.csv`, whose `source` is a copy's main edit. Each copy has one or two further edits. Different
photographs share the screens, stickers and watermark, so a match on those alone is false.

The strengths follow everyday use. Adjusting them to what calib finds would spoil the library.
"""

import argparse
import io
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks.screens import SCREENS
from calib.io.csv_files import to_csv

Edit = Callable[[Image.Image, Random], Image.Image]

LONGEST_SIDE = 1024
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def squeezed(photo: Image.Image, rng: Random) -> Image.Image:
    """Forced into another shape. From 4:3 to 16:9 is a factor of 1.33, and 3:2 to square is 1.5."""
    factor = rng.uniform(1.15, 1.6)
    narrower = round(photo.width / factor), photo.height
    lower = photo.width, round(photo.height / factor)
    return photo.resize(rng.choice([narrower, lower]))


def blurred(photo: Image.Image, rng: Random) -> Image.Image:
    """Softened, smeared sideways, or enlarged again from a thumbnail."""
    side = max(photo.size)
    match rng.choice(["softened", "smeared", "enlarged"]):
        case "softened":
            return photo.filter(ImageFilter.GaussianBlur(side * rng.uniform(0.002, 0.008)))
        case "smeared":
            return photo.filter(ImageFilter.BoxBlur((side * rng.uniform(0.004, 0.012), 0)))
        case _:
            thumbnail = ImageOps.scale(photo, rng.randint(100, 240) / side)
            return thumbnail.resize(photo.size, Image.Resampling.BILINEAR)


def recoloured(photo: Image.Image, rng: Random) -> Image.Image:
    """Under one of a phone's filters."""
    return rng.choice([_monochrome, _other_hue, _vivid, _faded])(photo, rng)


def screenshot(photo: Image.Image, rng: Random) -> Image.Image:
    """Small inside a screenshot."""
    return rng.choice(SCREENS)(photo, rng)


def _monochrome(photo: Image.Image, rng: Random) -> Image.Image:
    """Black and white, as through a red, a yellow or a green glass."""
    mix = rng.choice([(0.8, 0.2, 0, 0), (0.5, 0.5, 0, 0), (0.1, 0.8, 0.1, 0)])
    return ImageOps.autocontrast(photo.convert("L", mix), cutoff=2).convert("RGB")


def _other_hue(photo: Image.Image, rng: Random) -> Image.Image:
    hue, saturation, value = photo.convert("HSV").split()
    shift = rng.choice([-1, 1]) * rng.randint(15, 80)
    shifted = hue.point(lambda level: (level + shift) % 256)
    return Image.merge("HSV", (shifted, saturation, value)).convert("RGB")


def _vivid(photo: Image.Image, rng: Random) -> Image.Image:
    gamma = rng.uniform(0.6, 1.4)
    toned = photo.point(lambda level: round(255 * (level / 255) ** gamma))
    saturated = ImageEnhance.Color(toned).enhance(rng.uniform(1.4, 2))
    return ImageEnhance.Contrast(saturated).enhance(rng.uniform(1.1, 1.4))


def _faded(photo: Image.Image, rng: Random) -> Image.Image:
    """Warm or cold, with lifted blacks and dark corners."""
    warmth = rng.choice([-1, 1]) * rng.uniform(0.08, 0.2)
    tinted = np.asarray(photo) * [1 + warmth, 1, 1 - warmth]
    from_centre = np.asarray(Image.radial_gradient("L").resize(photo.size)) / 255
    vignette = 1 - rng.uniform(0.3, 0.6) * from_centre[..., None] ** 2
    return Image.fromarray(np.clip((40 + 0.8 * tinted) * vignette, 0, 255).astype(np.uint8))


def cropped(photo: Image.Image, rng: Random) -> Image.Image:
    width, height = (round(side * rng.uniform(0.7, 0.95)) for side in photo.size)
    left = rng.randint(0, photo.width - width)
    top = rng.randint(0, photo.height - height)
    return photo.crop((left, top, left + width, top + height))


def mirrored(photo: Image.Image, rng: Random) -> Image.Image:
    return ImageOps.mirror(photo)


def with_stickers(photo: Image.Image, rng: Random) -> Image.Image:
    """With one to three smiling faces."""
    face = Image.new("RGBA", (200, 200))
    draw = ImageDraw.Draw(face)
    draw.ellipse((2, 2, 198, 198), "#fc3", outline="#c80", width=4)
    draw.ellipse((58, 54, 82, 92), "#530")
    draw.ellipse((118, 54, 142, 92), "#530")
    draw.chord((44, 70, 156, 168), 0, 180, "#530")
    covered = photo.copy()
    for _ in range(rng.randint(1, 3)):
        side = round(min(photo.size) * rng.uniform(0.12, 0.28))
        sticker = face.rotate(rng.uniform(-25, 25), Image.Resampling.BICUBIC).resize((side, side))
        corner = rng.randint(0, photo.width - side), rng.randint(0, photo.height - side)
        covered.paste(sticker, corner, sticker)
    return covered


def watermarked(photo: Image.Image, rng: Random) -> Image.Image:
    """With the same half-transparent name across it as every other."""
    mask = Image.new("L", photo.size)
    centre = photo.width / 2, photo.height * rng.choice([0.5, 0.85])
    size = photo.width / 11
    ImageDraw.Draw(mask).text(centre, "@daily.pictures", 150, anchor="mm", font_size=size)
    return Image.composite(Image.new("RGB", photo.size, "white"), photo, mask)


def forwarded(photo: Image.Image, rng: Random) -> Image.Image:
    """Made smaller and compressed again by two or three services in turn."""
    for _ in range(rng.randint(2, 3)):
        encoded = io.BytesIO()
        smaller = ImageOps.scale(photo, rng.uniform(0.75, 0.95))
        smaller.save(encoded, "JPEG", quality=rng.randint(35, 70))
        photo = Image.open(encoded).convert("RGB")
    return photo


MAIN_EDITS = (squeezed, blurred, recoloured, screenshot)
FURTHER_EDITS = (cropped, mirrored, with_stickers, watermarked, forwarded)


def copy_of(photo: Image.Image, main_edit: Edit, rng: Random) -> Image.Image:
    further = rng.sample(FURTHER_EDITS, rng.randint(1, 2))
    # People edit a photograph before it is shown anywhere, and forward the result.
    edits = sorted([*further, main_edit], key=lambda edit: edit is forwarded)
    for edit in edits:
        photo = edit(photo, rng)
    return photo


def build(photos: Path, out: Path, *, seed: int = 0) -> None:
    rng = Random(seed)
    files = sorted(file for file in photos.rglob("*") if file.suffix.lower() in SUFFIXES)
    rng.shuffle(files)
    (out / "media").mkdir(parents=True)
    main_edits = cycle(MAIN_EDITS)
    rows = []
    for group, file in enumerate(files):
        photo = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        versions = {"original": photo}
        for _ in range(rng.randint(1, 2)):
            edit = next(main_edits)
            versions[edit.__name__] = copy_of(photo, edit, rng)
        for source, picture in versions.items():
            path = f"{rng.getrandbits(48):012x}.jpg"
            picture.save(out / "media" / path, quality=rng.randint(72, 92))
            rows.append((path, group, source))
    (out / "truth.csv").write_text(to_csv(["path", "group", "source"], sorted(rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    build(given.photos, given.out, seed=given.seed)


if __name__ == "__main__":
    main()
