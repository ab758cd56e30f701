"""Measures what `groups` calls spare, on real libraries and on edits planted in real photos.

python -m benchmarks.spare DATA [--originals 30] [--planted] [--seed 0]

DATA holds photos, bursts, receipts, screenshots, icons and cifair10, each with `media/` and a
`truth.csv`. The copies in photos are named ORIGINAL_N_EDIT.
"""

import argparse
import io
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageFilter
from threadpoolctl import threadpool_limits

from benchmarks.truths import read_groups, row, scanned
from calib.cleanup.groups.building import find_groups
from calib.cleanup.groups.group import GroupRule
from calib.cleanup.versions.pictures import compare_pictures
from calib.cleanup.versions.stills import read_still
from calib.core.media.synthetic import edits

TH = 10
LIBRARIES = ("photos", "bursts", "receipts", "screenshots", "icons", "cifair10")

Make = Callable[[Image.Image, Random], bytes]


def with_representatives(table: pd.DataFrame, truth: dict[str, str]) -> pd.DataFrame:
    first = table.groupby("group").path.transform("first")
    return table.assign(true=table.path.map(truth) == first.map(truth))


def originals_and_copies(lib, table: pd.DataFrame) -> dict[str, tuple[int, int]]:
    """Figures for the photos, whose originals are known. Each is a count, and what it is out of."""
    is_copy = table.path.str.startswith("copies/")
    spare = set(table.path[table.spare])
    found = Counter[str]()
    with_both = table.groupby("group").filter(lambda g: is_copy[g.index].nunique() == 2)
    for pair in lib.pairs(th=TH).itertuples():
        original, copy = sorted((pair.a, pair.b), key=lambda path: path.startswith("copies/"))
        stem, *_, edit = Path(copy).stem.rsplit("_", 2)
        if stem == Path(original).stem and edit in ("jpeg", "resize"):
            found.update(matched=1, spare=copy in spare)
    return {
        "Groups that call an original spare": (
            table[table.spare & ~is_copy].group.nunique(),
            table.group.nunique(),
        ),
        "Groups with an original and a copy that suggest the original": (
            int((with_both.suggested & ~is_copy[with_both.index]).sum()),
            with_both.group.nunique(),
        ),
        "`jpeg` and `resize` copies that match their original and are spare": (
            found["spare"],
            found["matched"],
        ),
    }


def real(data: Path, scratch: Path) -> None:
    row("Library", "Files", "In groups", "Spare", "Wrongly spare", "False links", "To leaders")
    row(*["---"] * 7)
    for name in LIBRARIES:
        lib = scanned(data / name / "media", scratch / f"{name}.sqlite")
        truth = read_groups(data / name)
        table = with_representatives(lib.groups(th=TH, kind="image", progress=False), truth)
        collection = lib._current.now().one("image")
        led = find_groups(
            {collection: GroupRule(collection.customary.adjusted(TH, None, None))}, {}
        )
        false = sum(
            truth[member.file.path] != truth[group.members[0].file.path]
            for group in led
            for member in group.members
        )
        wrong = (table.spare & ~table.true).sum()
        row(name, len(truth), len(table), table.spare.sum(), wrong, (~table.true).sum(), false)
        if name == "photos":
            of_photos = originals_and_copies(lib, table)
    print()
    for what, (count, total) in of_photos.items():
        print(f"{what}: {count} of {total} ({count / total:.1%})")


def saved(image: Image.Image, form: str = "JPEG", **options: int) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, form, **options)
    return encoded.getvalue()


def scaled(image: Image.Image, by: float, method: Image.Resampling | None = None) -> Image.Image:
    return image.resize((round(image.width * by), round(image.height * by)), method)


def exposed(photo: Image.Image, rng: Random) -> Image.Image:
    """Rescales a photo and adds noise, so that nothing is left of its encoding."""
    image = scaled(photo.convert("RGB"), rng.choice([0.7, 1.8]))
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(0.5, 3), image.size)
    return Image.fromarray((np.asarray(image) + noise.T[..., None]).clip(0, 255).astype(np.uint8))


def as_jpeg(edit: Callable[[Image.Image, Random], Image.Image], low: int = 60) -> Make:
    return lambda image, rng: saved(edit(image, rng), quality=rng.randint(low, 97))


def any_filter(rng: Random) -> Image.Resampling:
    return rng.choice(list(Image.Resampling))


ORIGINALS: dict[str, Make] = {
    "JPEG": as_jpeg(exposed, 75),
    "PNG": lambda photo, rng: saved(exposed(photo, rng), "PNG"),
    "WebP": lambda photo, rng: saved(exposed(photo, rng), "WEBP", quality=90),
}
PLANTED: dict[str, Make] = {
    "Saved as JPEG": as_jpeg(lambda image, _: image, 20),
    "Saved as PNG": lambda image, _: saved(image, "PNG"),
    "Saved as WebP": lambda image, rng: saved(image, "WEBP", quality=rng.randint(50, 95)),
    "Saved coarsely, then finely": as_jpeg(lambda i, rng: edits.recompress(i, rng.random()), 92),
    "Shrunk": as_jpeg(lambda i, rng: scaled(i, rng.uniform(0.25, 0.97), any_filter(rng))),
    "Enlarged": as_jpeg(lambda i, rng: scaled(i, rng.uniform(1.1, 2.5), any_filter(rng))),
    "Shrunk, then enlarged": as_jpeg(lambda i, rng: scaled(scaled(i, 0.7), rng.uniform(1.5, 3))),
    "Enlarged and sharpened": as_jpeg(
        lambda i, rng: scaled(i, 1.6).filter(ImageFilter.UnsharpMask(2, rng.randint(30, 120), 0))
    ),
    "Given a border": as_jpeg(lambda i, rng: edits.border(i, rng.random())),
    "More contrast": as_jpeg(lambda i, r: ImageEnhance.Contrast(i).enhance(r.uniform(1.1, 1.4))),
    "Brightened": as_jpeg(lambda i, rng: edits.brighten(i, rng.random())),
    "Cropped": as_jpeg(lambda i, rng: edits.crop(i, rng.random())),
    "Watermarked": as_jpeg(lambda i, rng: edits.watermark(i, rng.random())),
    "Halved": as_jpeg(lambda i, rng: scaled(i, 0.5, any_filter(rng))),
}


def planted(what: str, originals: list[bytes], scratch: Path, rng: Random) -> None:
    """Prints how each planted edit compares. No file has metadata, so the pixels alone decide."""
    counts = {name: Counter[str]() for name in PLANTED}
    for encoded in originals:
        (scratch / "a").write_bytes(encoded)
        original = read_still(scratch / "a")
        for name, make in PLANTED.items():
            (scratch / "b").write_bytes(make(original.image.convert("RGB"), rng))
            relation = compare_pictures(original, read_still(scratch / "b"))
            counts[name].update(
                spare=relation.holds,
                ahead=bool(relation.deciding and relation.deciding.ahead),
                lost=relation.reversed().holds and not relation.holds,
            )
    print(f"\nOf {len(originals)} {what}:\n")
    row("The copy was", "Copy is spare", "Copy is suggested", "Original is spare")
    row(*["---"] * 4)
    for name, count in counts.items():
        row(name, count["spare"], count["ahead"], count["lost"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--originals", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--planted", action="store_true", help="Leave the real libraries out.")
    given = parser.parse_args()
    rng = Random(given.seed)

    def some(library: str) -> list[Path]:
        files = sorted(
            p for p in (given.data / library / "media").rglob("*.*g") if p.parent.name != "copies"
        )
        return rng.sample(files, given.originals)

    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        if not given.planted:
            real(given.data, Path(scratch))
        photos = [make(Image.open(p), rng) for p in some("photos") for make in ORIGINALS.values()]
        planted("photos, as JPEG, PNG and WebP", photos, Path(scratch), rng)
        pages = [path.read_bytes() for path in some("screenshots") + some("receipts")]
        planted("screenshots and receipts", pages, Path(scratch), rng)


if __name__ == "__main__":
    main()
