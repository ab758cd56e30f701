"""What each signal costs for one file, and what it gains on each real library.

Usage: python -m benchmarks.signals DATA WORK [costs|gains]
"""

import os
import sys
import time
from pathlib import Path

import calib
from benchmarks.guarantee import SETS
from benchmarks.truths import best_matches, judged, read_groups, row, scanned
from calib.core.recipes.registry import recipe_named

PICTURES = (
    "phash",
    "phash+mirror",
    "phash+turns",
    "phash+borders",
    "phash+mirror+turns+borders",
    "embed",
)
VIDEOS = ("dense", "dense+mirror", "dense+turns", "dense+borders", "dense+audio")
TIMED_PICTURES = 40


def gains(data: Path, work: Path) -> None:
    """Prints the duplicates found at a true precision of 0.95; for videos, true and false pairs."""
    row("Recipe", *SETS)
    for recipe in PICTURES:
        cells = []
        for name in SETS:
            lib = scanned(data / name / "media", work / f"{name}.sqlite", recipe=recipe)
            th, pairs = best_matches(lib, read_groups(data / name))
            cells.append("–" if th is None else f"{pairs.true.sum():,} (th={th})")
        row(f"`{recipe}`", *cells)
    for recipe in VIDEOS:
        lib = scanned(data / "videos" / "media", work / "videos.sqlite", video_recipe=recipe)
        pairs = judged(lib.pairs(th=10, cutoff=0.6), read_groups(data / "videos"))
        row(f"`{recipe}`", pairs.true.sum(), (~pairs.true).sum())


def costs(data: Path, work: Path) -> None:
    """Prints the time and the bytes of a fingerprint, on one core, with its decoding."""
    os.environ["OMP_NUM_THREADS"] = "1"
    photos = sorted((data / "photos" / "media").glob("*.jpg"))[:TIMED_PICTURES]
    videos = sorted((data / "videos" / "media").glob("mdn*"))
    for recipes, files in ((PICTURES, photos), (VIDEOS, videos)):
        for recipe in recipes:
            config = calib.Config.of([calib.Rule.customary(recipe_named(recipe))])
            config.fingerprint(files[0])  # loads what it needs
            start = time.perf_counter()
            fingerprints = [config.fingerprint(file) for file in files]
            spent = time.perf_counter() - start
            stored = sum(len(made.hash or b"") for made in fingerprints)
            units = sum(made.seconds or 1 for made in fingerprints)  # pictures, or seconds of video
            row(f"`{recipe}`", f"{1000 * spent / units:.1f} ms", f"{stored / units:,.0f} bytes")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, gains)}
    for chosen in sys.argv[3:] or parts:
        parts[chosen](Path(sys.argv[1]), Path(sys.argv[2]))
