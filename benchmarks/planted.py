"""Plants edited copies among real photos, and counts those that each recipe finds.

Usage: python -m benchmarks.planted PHOTOS WORK [EDIT...]
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

import pandas as pd
from PIL import Image, ImageOps

import calib
from benchmarks.truths import best_matches, judged, read_groups, row, scanned

COPIES = 200

Edit = Callable[[Image.Image, Random], Image.Image]


def bordered(image: Image.Image, rng: Random) -> Image.Image:
    colour = rng.choice(["white", "black", tuple(rng.randbytes(3))])
    return ImageOps.expand(image, (round(image.width / 10), round(image.height / 10)), colour)


def cropped(image: Image.Image, rng: Random) -> Image.Image:
    width, height = (round(0.6 * side) for side in image.size)
    x, y = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((x, y, x + width, y + height))


def rotated(image: Image.Image, rng: Random) -> Image.Image:
    return image.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)


EDITS: dict[str, tuple[Edit, list[str]]] = {
    "mirrored": (lambda image, _: ImageOps.mirror(image), ["phash+mirror"]),
    "turned": (
        lambda image, rng: image.rotate(rng.choice([90, 270]), expand=True),
        ["phash+turns"],
    ),
    "bordered": (bordered, ["phash+borders"]),
    "cropped": (cropped, ["embed"]),
    "rotated": (rotated, ["embed", "embed+turns"]),
}
BUDGET = 400


def plant(photos: Path, media: Path, edit: str, *, seed: int = 0) -> dict[str, str]:
    """Fills `media` with the originals and the copies, and returns each file's group."""
    groups = {path: group for path, group in read_groups(photos).items() if "/" not in path}
    shutil.rmtree(media, ignore_errors=True)
    (media / "planted").mkdir(parents=True)
    for path in groups:
        shutil.copy2(photos / "media" / path, media)
    rng = Random(f"{seed} {edit}")
    for path in rng.sample(sorted(groups), COPIES):
        with Image.open(media / path) as image:
            copy = EDITS[edit][0](image.convert("RGB"), rng)
        # As a repost would be: smaller, and compressed again.
        copy = ImageOps.scale(copy, rng.uniform(0.7, 1))
        copy.save(media / "planted" / path, quality=rng.randint(60, 90))
        groups[f"planted/{path}"] = groups[path]
    return groups


def tally(pairs: pd.DataFrame) -> str:
    """The planted copies that are found, and the false pairs."""
    return f"{(pairs.b == 'planted/' + pairs.a).sum()}, {(~pairs.true).sum()}"


def certified(source: calib.Library, groups: dict[str, str]) -> tuple[object, str, int]:
    """The rule that `label` and `tune` certify by default, its tally, and the labels it took."""
    with tempfile.TemporaryDirectory() as scratch:
        lib = calib.open(shutil.copy(source.store, scratch))
        asked = lib.label(oracle=lambda a, b: groups[a] == groups[b], budget=BUDGET).asked
        tuning = lib.tune()
        if not tuning.certified:
            return "–", "–", asked
        pairs = lib.pairs(config=calib.Config(tuning.rule()))
        return tuning.rule().setting, tally(judged(pairs, groups)), asked


def main(photos: Path, work: Path, edits: list[str]) -> None:
    row("Copies", "Recipe", "Best th: found, false", "Certified", "Found, false", "Labels")
    for edit in edits:
        groups = plant(photos, work / "planted", edit)
        for recipe in ("phash", *EDITS[edit][1]):
            lib = scanned(work / "planted", work / "planted.sqlite", recipe=recipe)
            row(edit, f"`{recipe}`", tally(best_matches(lib, groups)[1]), *certified(lib, groups))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or list(EDITS))
