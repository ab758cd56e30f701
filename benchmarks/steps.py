"""Times every command, call and page, on a library and on one ten times as large. Linux only.

python -m benchmarks.steps [pictures] [videos] [--seed 0] [--rows N]

A first run is the step's first in that library, and as after an install: no kernel is compiled but
those that the steps before it have left. The step is then run again. The rows are in the order of
the seconds that the first run in the larger library takes beyond its floor.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import NamedTuple

import calib
from benchmarks import commands, dead_leaves
from benchmarks.every_step import ALL, COPIES, FEW, NOTHING, START, STEPS, Files, Step
from benchmarks.groups import decode
from calib.core.media.synthetic import footage
from calib.core.media.synthetic.encoding import write_video
from tests.browsing import address_of, browser_page, running

SMALL = {"pictures": 400, "videos": 20}
GROWTH = 10
COPY_EVERY = 4
CLIP_SECONDS = 6
CLIP_RATE = 12


class Times(NamedTuple):
    """The seconds of a step's first run, of its second, and of its floor."""

    first: float
    again: float
    floor: float


Floors = dict[str, float]
# By the title of a step, and the way in which it is taken.
Measured = dict[tuple[str, str], Times]


def write_library(folder: Path, kind: str, *, size: int, seed: int) -> Files:
    """Makes up so many files, of which every fourth is a copy of another."""
    media = folder / "media"
    for part in ("originals", "copies"):
        (media / part).mkdir(parents=True)
    write = {"pictures": _write_picture, "videos": _write_clip}[kind]
    files = []
    for place in range(size):
        is_copy = place % COPY_EVERY == 1
        number = seed * 10**6 + place - is_copy
        name = f"copies/{number}-copy" if is_copy else f"originals/{number}"
        files.append(write(media / name, number, is_copy=is_copy))
    names = [file.relative_to(media) for file in files]
    truth = folder / "truth.csv"
    truth.write_text("path,group\n" + "".join(f"{n},{dead_leaves.group_of(n)}\n" for n in names))
    hashes = folder / "hashes.csv"
    rng = Random(seed)
    hashes.write_text("path,hash\n" + "".join(f"{n},{rng.randbytes(8).hex()}\n" for n in names))
    return Files(media, truth, hashes, original=files[0], copy=files[1])


def _write_picture(stem: Path, number: int, *, is_copy: bool) -> Path:
    image = dead_leaves.copy_of(number) if is_copy else dead_leaves.picture(number)
    image.save(stem.with_suffix(".jpg"), quality=80 if is_copy else 92)
    return stem.with_suffix(".jpg")


def _write_clip(stem: Path, number: int, *, is_copy: bool) -> Path:
    """A copy has a lower quality, and every other one lacks its first second."""
    scene = dead_leaves.picture(number)
    frames = list(footage.pan(scene, Random(number), seconds=CLIP_SECONDS, rate=CLIP_RATE))
    cut = CLIP_RATE if is_copy and number // COPY_EVERY % 2 else 0
    write_video(stem.with_suffix(".mp4"), frames[cut:], rate=CLIP_RATE, crf=30 if is_copy else 20)
    return stem.with_suffix(".mp4")


def floors(files: Files) -> Floors:
    """The seconds of each floor on one core. Those that decode do not count the start."""
    every = sorted(files.media.glob("*/*"))
    copied = {dead_leaves.group_of(file) for file in every if file.parent.name == "copies"}
    with_copies = [file for file in every if dead_leaves.group_of(file) in copied]
    return {
        START: _seconds(partial(subprocess.run, [sys.executable, "-c", "import numpy"])),
        NOTHING: 0,
        ALL: _seconds(partial(decode, every)),
        COPIES: _seconds(partial(decode, with_copies)),
        FEW: _seconds(partial(decode, [files.original, files.copy])),
    }


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _command_seconds(step: Step, files: Files) -> float:
    command = step.command.format(**files._asdict())
    if not step.shows:
        return commands.run(command, Path.cwd()).seconds
    with browser_page() as page:
        start = time.perf_counter()
        with running([*command.split(), "--no-browser"]) as started:
            page.goto(address_of(*started))
            page.wait_for_selector(step.shows)
            return time.perf_counter() - start


def _steps_of(kind: str) -> list[Step]:
    return [step for step in STEPS if kind == "pictures" or not step.pictures_only]


def _time_commands(kind: str, files: Files, floor: Floors) -> Measured:
    measured = {}
    for step in _steps_of(kind):
        if step.command:
            first, again = (_command_seconds(step, files) for _ in range(2))
            way = "Page" if step.shows else "Command"
            measured[step.title, way] = Times(first, again, floor[step.floor] + floor[START])
    return measured


def _time_calls(kind: str, files: Files, floor: Floors) -> Measured:
    """They share one process, as in a notebook."""
    warnings.simplefilter("ignore", calib.CalibWarning)
    measured = {}
    lib = None
    for step in _steps_of(kind):
        if step.call:
            first, again = (_seconds(partial(_call, step, lib, files)) for _ in range(2))
            measured[step.title, "Python"] = Times(first, again, floor[step.floor])
            lib = lib or calib.open()
    return measured


def _call(step: Step, lib: calib.Library | None, files: Files) -> None:
    result = step.call(lib, files)
    if hasattr(result, "model_id"):  # a widget would go on working beside the later steps
        result.close()


def measure(kind: str, *, size: int, seed: int) -> Measured:
    """Times all the steps in a new library, and then in another as Python calls."""
    measured = {}
    with tempfile.TemporaryDirectory() as scratch:
        files = write_library(Path(scratch), kind, size=size, seed=seed)
        floor = floors(files)
        for time_all in (_time_commands, _time_calls):
            work = Path(scratch, time_all.__name__)
            work.mkdir()
            os.environ["NUMBA_CACHE_DIR"] = str(work / "compiled")
            with chdir(work), ProcessPoolExecutor(1, get_context("spawn")) as process:
                measured |= process.submit(time_all, kind, files, floor).result()
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="|".join(SMALL), default=list(SMALL))
    parser.add_argument("--seed", type=int, default=0, help="Another seed gives other files.")
    parser.add_argument("--rows", type=int, help="Print only so many of the worst rows.")
    options = parser.parse_args()
    os.environ.pop("CALIB_HOME", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPATH"] = str(commands.CHECKOUT)
    for kind in options.kinds:
        sizes = SMALL[kind], SMALL[kind] * GROWTH
        small, large = (measure(kind, size=size, seed=options.seed) for size in sizes)
        print(
            f"\n| Step | As | {sizes[0]:,} {kind} | Again | {sizes[1]:,} | Again | Floor | Growth |"
        )
        print("|---" * 8 + "|")
        worst_first = sorted(large, key=lambda key: large[key].floor - large[key].first)
        for key in worst_first[: options.rows]:
            seconds = *small[key][:2], *large[key]
            growth = max(large[key].first / small[key].first, large[key].again / small[key].again)
            cells = *key, *(f"{each:.2f} s" for each in seconds), f"{growth:.1f}×"
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
