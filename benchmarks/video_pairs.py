"""Times a library of made-up one-minute videos, from the end of its scan. Linux only.

python -m benchmarks.video_pairs [VIDEOS...] [--real FOLDER]

With `--real`, it first sets the likeness of the made-up fingerprints beside that of real videos.
FOLDER holds `media/` and `truth.csv`. 50,000 videos take about 15 GB of disk.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from loky import get_reusable_executor

import calib
from benchmarks.made_up_videos import COPY_EVERY, MadeUp, library
from benchmarks.truths import read_groups, row
from calib.collection.descriptors import keep_descriptor
from calib.core.media.walk import Listing
from calib.core.patches.keys import is_outline
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.registry import recipe_named
from calib.store import updates
from calib.store.database import Database, Settings

RECIPE = "dense+patches"
LOOKUPS = 20
# The bits within which two hashes of each sort are counted as alike.
NEAR = {"frames": (10, 16), "patches": (5, 10), "outlines": (10, 16)}
_SAVED_AT_ONCE = 500


class Timed(NamedTuple):
    """Seconds, the `peak` bytes up to the end of `label`, and the true and false pairs."""

    label: float
    peak: int
    pairs: float
    true: int
    false: int
    first_lookup: float
    new_lookup: float
    copy_lookup: float


def as_fingerprint(video: MadeUp, number: int) -> Fingerprint:
    return Fingerprint(
        RECIPE,
        number.to_bytes(32),
        video.fingerprint,
        kind="video",
        seconds=60,
        descriptor=video.descriptor,
    )


def stored(size: int, folder: Path) -> Path:
    """A store as a scan leaves it. The names of a video and its copy are alike up to the dot."""
    database = Database(folder / "x.sqlite")
    groups = (number - (number % COPY_EVERY == 1) for number in range(size))
    files = [Listing(f"{group}.{number}.mp4", "video") for number, group in enumerate(groups)]
    settings = Settings(folder, folder, False, False, recipe="phash", video_recipe=RECIPE)
    updates.begin_scan(database, settings, files, drives=[])
    videos = zip(files, map(as_fingerprint, library(size), range(size)), strict=True)
    while some := list(islice(videos, _SAVED_AT_ONCE)):
        updates.save_outcomes(database, [(file, [made]) for file, made in some])
        for _, made in some:
            keep_descriptor(database, made, None)
    return database.path


def is_same(a: str, b: str) -> bool:
    return Path(a).name.partition(".")[0] == Path(b).name.partition(".")[0]


def timed(store: Path) -> Timed:
    """Labels the library, and then looks up new videos, and copies of some that it has."""
    start = time.perf_counter()
    lib = calib.open(store)
    lib.label(oracle=is_same)
    label = time.perf_counter() - start
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    rule = {"th": 10, "cutoff": 0.6}
    start = time.perf_counter()
    pairs = lib.pairs(**rule)
    listing = time.perf_counter() - start
    true = sum(map(is_same, pairs.a, pairs.b))

    def lookup(video: MadeUp, *, matches: int) -> float:
        start = time.perf_counter()
        found = lib.lookup(as_fingerprint(video, 2**64), **rule)
        assert len(found) == matches
        return time.perf_counter() - start

    new = [lookup(video, matches=0) for video in library(LOOKUPS + 1, seed=1)]
    sources = islice(library(LOOKUPS * COPY_EVERY), 0, None, COPY_EVERY)
    copies = [lookup(video, matches=2) for video in sources]
    lookups = new[0], median(new[1:]), median(copies)
    return Timed(label, peak, listing, true, len(pairs) - true, *lookups)


def likeness(fingerprints: Sequence[bytes], sources: Sequence[object]) -> list[str]:
    """How many in a million pairs of hashes are alike, among videos from different `sources`."""
    metric = recipe_named(RECIPE).metric
    frames = [metric.frames(value)[0]["hash"].copy().view("<u8").ravel() for value in fingerprints]
    keys = list(map(metric.keys, fingerprints))
    hashes = {
        "frames": frames,
        "patches": [each["hash"][~is_outline(each)] for each in keys],
        "outlines": [each["hash"][is_outline(each)] for each in keys],
    }
    unrelated = [(a, b) for a, b in combinations(range(len(keys)), 2) if sources[a] != sources[b]]
    cells = []
    for sort, radii in NEAR.items():
        counts = np.zeros(65)
        for a, b in unrelated:
            apart = np.bitwise_count(hashes[sort][a][:, None] ^ hashes[sort][b])
            counts += np.bincount(apart.ravel(), minlength=65)
        cells += [f"{1e6 * counts[: radius + 1].sum() / counts.sum():,.2f}" for radius in radii]
    return cells


def show_likeness(folder: Path) -> None:
    """Real videos whose names begin alike are not paired, since they may be from one camera."""
    paths = [folder / "media" / path for path in read_groups(folder)]
    real = [made.hash for made in get_reusable_executor().map(calib.fingerprint, paths)]
    groups, made_up, _ = zip(*library(100), strict=True)
    columns = [f"{sort} within {radius}" for sort, radii in NEAR.items() for radius in radii]
    row("Videos", *columns)
    row(f"{len(real)} real", *likeness(real, [path.name[:3] for path in paths]))
    row("Made up", *likeness(made_up, groups))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=int, default=[5000, 50_000])
    parser.add_argument("--real", type=Path)
    options = parser.parse_args()
    if options.real:
        show_likeness(options.real)
    row("Videos", "`label`", "Peak", "`pairs`", "Found", "False", "First lookup", "New", "A copy")
    for size in options.videos:
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, get_context("spawn")) as fresh_process,
        ):
            took = fresh_process.submit(timed, stored(size, Path(scratch))).result()
        row(
            f"{size:,}",
            f"{took.label:.1f} s",
            f"{took.peak / 1e6:,.0f} MB",
            f"{took.pairs:.1f} s",
            f"{took.true:,} of {size // COPY_EVERY:,}",
            took.false,
            f"{took.first_lookup:.1f} s",
            f"{1000 * took.new_lookup:.0f} ms",
            f"{1000 * took.copy_lookup:.0f} ms",
        )


if __name__ == "__main__":
    main()
