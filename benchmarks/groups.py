"""Times the first `calib groups` and a later one, beside decoding the files once. Linux only.

python -m benchmarks.groups WORK [--folder MEDIA]... [--checkout OTHER]

WORK keeps the made-up files for a second run. With `--checkout`, that copy of calib is timed.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import av
from PIL import Image

from benchmarks import commands, crowded_folders, film_pairs
from benchmarks.timing import cpu_seconds
from calib.core.media.names import VIDEO_SUFFIXES

FILM_SECONDS = 20
MADE_UP: dict[str, Callable[[Path], object]] = {
    "time-lapse of 300": partial(crowded_folders.time_lapse, frames=300),
    "300 saves": partial(crowded_folders.saves, count=300),
    "3,000 saves": partial(crowded_folders.saves, count=3000),
    **{
        f"videos, {kind}": partial(film_pairs.pair, seconds=FILM_SECONDS, kind=kind)
        for kind in film_pairs.KINDS
    },
}


def decode(files: Iterable[Path]) -> None:
    """Decodes each picture or video once, in one thread."""
    for file in files:
        with suppress(av.FFmpegError, OSError):  # a real folder may hold a damaged file
            if file.suffix in VIDEO_SUFFIXES:
                film_pairs.decode([file])
            else:
                with Image.open(file) as image:
                    image.load()


def measure(media: Path, checkout: Path) -> list[str]:
    """The cells of one folder's row."""
    files = sorted(file for file in media.rglob("*") if file.is_file())
    with cpu_seconds() as floor:
        decode(files)
    rule = "--th 10 --cutoff 0.6" if files[0].suffix in VIDEO_SUFFIXES else "--th 10"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "media").symlink_to(media.resolve())  # a command is split at its spaces
        run = partial(commands.run, folder=Path(scratch), checkout=checkout)
        run("scan media")
        first, later = (run(f"groups {rule} --csv") for _ in range(2))
    return [f"{each:.2f} s" for each in (first.seconds, first.cpu_seconds, floor(), later.seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--folder", type=Path, action="append", help="Time only these.")
    parser.add_argument("--checkout", type=Path, default=commands.CHECKOUT)
    options = parser.parse_args()
    print("| Files | First run | Its CPU time | Decoding | Later runs |\n|---|---|---|---|---|")
    for media in options.folder or [options.work / name for name in MADE_UP]:
        if not options.folder and not media.exists():
            MADE_UP[media.name](media)
        print("|", " | ".join([media.name, *measure(media, options.checkout)]), "|", flush=True)


if __name__ == "__main__":
    main()
