"""Times an upload to a large library: a lookup by the exported config, and an add.

python -m benchmarks.live WORK [pictures] [frames] [videos] [--scale 0.1]

`pictures` are a million imported hashes. `frames` are 50,000 videos of 120 imported frame hashes,
and `videos` as many by the default recipe, which take about 15 GB of disk. WORK keeps the libraries
for the next run. No time is counted for decoding an upload.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from multiprocessing import get_context
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import calib
from benchmarks import made_up_videos, video_pairs
from benchmarks.truths import row
from benchmarks.video_pairs import is_same
from calib.core.recipes.registry import recipe_named

COPY_EVERY = made_up_videos.COPY_EVERY
SECONDS_AN_ANSWER = 0.5


def pictures(seed: int) -> Iterator[int]:
    """Hashes that follow a few hidden traits, as real ones do. A copy comes after its source."""
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).standard_normal((40, 64))
    while True:
        bits = rng.standard_normal((1000, len(mixing))) @ mixing > 0
        bits[1::COPY_EVERY] = bits[::COPY_EVERY] ^ (rng.random(bits[::COPY_EVERY].shape) < 3 / 64)
        yield from np.packbits(bits, axis=1).view(">u8").ravel().tolist()


def frames(seed: int) -> Iterator[list[int]]:
    """The frame hashes of the made-up videos. Their reposts share none, and so are not found."""
    metric = recipe_named(video_pairs.RECIPE).metric
    for video in made_up_videos.library(10**9, seed=seed):
        yield metric.frames(video.fingerprint)[0]["hash"].copy().view(">u8").ravel().tolist()


def videos(seed: int) -> Iterator[calib.Fingerprint]:
    made = made_up_videos.library(10**9, seed=seed)
    return map(video_pairs.as_fingerprint, made, count(seed << 32))


class Case(NamedTuple):
    """A library's `size`, and what makes its files. Of `uploads`, so many are timed.

    Unless it `is_labelled`, its config has the customary rule.
    """

    size: int
    make: Callable[[int], Iterator[Any]]
    uploads: int
    is_labelled: bool = True


CASES = {
    "pictures": Case(1_000_000, pictures, uploads=3000),
    # Without keys, the search before the first question grows with the square, and takes hours.
    "frames": Case(50_000, frames, uploads=500, is_labelled=False),
    "videos": Case(50_000, videos, uploads=500),
}


def name_of(number: int, seed: int = 0) -> str:
    """A path that is alike up to the dot for a file and its copy."""
    return f"{seed}-{number - (number % COPY_EVERY == 1)}.{number}"


def prepared(case: str, size: int, folder: Path) -> str:
    """Makes the library and its config, unless they are there. Gives the config's rule."""
    store = folder / "x.sqlite"
    folder.mkdir(parents=True, exist_ok=True)
    if not store.exists() and case == "videos":
        video_pairs.stored(size, folder)
    elif not store.exists():
        hashes = dict(zip(map(name_of, range(size)), CASES[case].make(0), strict=False))
        calib.from_hashes(hashes, store=store)
    lib = calib.open(store)
    if not lib.config_path.exists() and CASES[case].is_labelled:
        lib.label(oracle=is_same, budget=400)
        lib.export()
    elif not lib.config_path.exists():
        lib.export(th=10, cutoff=0.6)
    return str(calib.load_config(lib.config_path).rules.popitem()[1].setting)


def label_slowly(store: Path, begun: Event, stop: Event) -> None:
    """Labels as a quick person would, until told to `stop`."""

    def answer(a: str, b: str) -> bool:
        begun.set()
        if stop.wait(SECONDS_AN_ANSWER):
            raise SystemExit
        return is_same(a, b)

    try:
        calib.open(store).label(oracle=answer, keep_going=True, budget=10_000)
    finally:
        begun.set()


def timed(case: str, folder: Path, *, labelling: bool) -> list[str]:
    """Looks each upload up and adds it. It takes them out again at the end."""
    warnings.simplefilter("ignore", calib.CalibWarning)  # new labels outdate the config
    store = folder / "x.sqlite"
    uploads = list(islice(CASES[case].make(1), CASES[case].uploads + 1))
    keys = [name_of(number, seed=1) for number in range(len(uploads))]
    context = get_context("spawn")
    begun, stop = context.Event(), context.Event()
    labeller = context.Process(target=label_slowly, args=(store, begun, stop))
    lib = calib.open(store)
    lib.remove(keys, missing_ok=True)
    if labelling:
        labeller.start()
        begun.wait()
    wall, cpu, found = [], [], 0
    for key, upload in zip(keys, uploads, strict=True):
        start, cpu_start = time.perf_counter(), time.thread_time()
        matches = lib.lookup(upload)
        lib.add(upload, path=key)
        wall.append(time.perf_counter() - start)
        cpu.append(time.thread_time() - cpu_start)
        found += any(is_same(key, path) for path in matches.path)
    if labelling:
        assert labeller.is_alive(), "the labelling ended before the uploads did"
        stop.set()
        labeller.join()
    lib.remove(keys)
    spreads = (np.percentile(seconds[1:], [50, 99, 100]) * 1000 for seconds in (wall, cpu))
    cells = [f"{elapsed:.0f} ({used:.0f}) ms" for elapsed, used in zip(*spreads, strict=True)]
    return [f"{wall[0]:.1f} s", *cells, f"{found} of {(len(keys) + 8) // COPY_EVERY}"]


def in_fresh_process(work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments, **options).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    row("Library", "Rule", "Labelling", "First call", "Median", "99%", "Worst", "Copies found")
    for case in options.cases:
        size = round(CASES[case].size * options.scale)
        folder = options.work.resolve() / f"{case}-{size}"
        os.environ["CALIB_HOME"] = str(folder)
        rule = in_fresh_process(prepared, case, size, folder)
        for labelling in (False, True) if CASES[case].is_labelled else (False,):
            cells = in_fresh_process(timed, case, folder, labelling=labelling)
            row(f"{size:,} {case}", rule, "yes" if labelling else "no", *cells)


if __name__ == "__main__":
    main()
