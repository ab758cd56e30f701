"""Plants edited copies among real videos, and dubs different videos with one soundtrack.

Usage: python -m benchmarks.planted_videos DATA WORK
"""

import argparse
import shutil
from collections.abc import Iterable, Mapping
from itertools import islice
from math import comb
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageOps

from benchmarks import planted
from benchmarks.truths import judged, read_groups, row, scanned
from calib.core.media import sound
from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading_video
from calib.core.media.synthetic.encoding import write_video
from calib.core.recipes.video.peaks import find_peaks

# A copy has so many frames a second, so many seconds at most, and sides of so many pixels at most.
RATE = 15
SECONDS = 10
SIDE = 320
# So many photos are dubbed.
STILLS = 60


def mirrored_half(image: Image.Image, rng: Random) -> Image.Image:
    x, y = rng.uniform(0, image.width / 2), rng.uniform(0, image.height / 2)
    return ImageOps.mirror(image.crop((x, y, x + image.width / 2, y + image.height / 2)))


EDITS = {
    "mirrored": (planted.EDITS["mirrored"][0], "dense+mirror"),
    "turned": (planted.EDITS["turned"][0], "dense+turns"),
    "bordered": (planted.bordered, "dense+borders"),
    "mirrored, half of each side": (mirrored_half, "dense+audio"),
}


def opening(path: Path) -> tuple[list[Image.Image], sound.Samples]:
    """The first seconds of a video: its frames and its sound."""
    with reading_video(path) as video:
        shown = islice(every(1 / RATE, video.frames()), SECONDS * RATE)
        frames = [frame.fitted(SIDE) for frame in shown]
        samples = np.concatenate([np.empty(0, np.float32), *video.sound()])
    return frames, samples[: len(frames) * sound.RATE // RATE]


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def one_of_each(groups: Mapping[str, str]) -> list[str]:
    """One path of each group of duplicates."""
    return list({group: path for path, group in groups.items()}.values())


def plant(videos: Path, work: Path) -> None:
    """Plants a copy of each video, less its first tenth. `+audio` takes only those with sound."""
    groups = read_groups(videos)
    sources = {path: opening(videos / "media" / path) for path in one_of_each(groups)}
    for edit, (change, recipe) in EDITS.items():
        media = emptied(work / "planted-videos")
        chosen = [p for p in sources if "audio" not in recipe or find_peaks([sources[p][1]]).size]
        for path, (frames, samples) in sources.items():
            shutil.copy2(videos / "media" / path, media)
            if path in chosen:
                cut = len(frames) // 10
                name = f"~{path}.mp4"
                edited = (change(frame, Random(path)) for frame in frames[cut:])
                write_video(
                    media / name, edited, rate=RATE, sound=samples[cut * sound.RATE // RATE :]
                )
                groups[name] = groups[path]
        for tried in ("dense", recipe):
            lib = scanned(media, work / "planted-videos.sqlite", video_recipe=tried)
            pairs = judged(lib.pairs(th=10, cutoff=0.6), groups)
            row(edit, f"`{tried}`", f"{pairs.true.sum()} of {len(chosen)}", (~pairs.true).sum())


def dub(data: Path, work: Path) -> None:
    """Every different video, and some photos held still, get the busiest of their soundtracks."""
    groups = read_groups(data / "videos")
    media = emptied(work / "dubbed")
    openings = [opening(data / "videos" / "media" / path) for path in one_of_each(groups)]
    track = max(
        (samples for _, samples in openings), key=lambda samples: find_peaks([samples]).size
    )
    photos = Random(0).sample(sorted((data / "photos" / "media").glob("*.jpg")), STILLS)
    films: Iterable[list[Image.Image]] = [
        *(frames for frames, _ in openings),
        *([Image.open(photo).convert("RGB")] * 4 * RATE for photo in photos),
    ]
    for number, frames in enumerate(films):
        write_video(
            media / f"{number}.mp4",
            frames,
            rate=RATE,
            sound=track[: len(frames) * sound.RATE // RATE],
        )
    for recipe in ("dense", "dense+audio"):
        lib = scanned(media, work / "dubbed.sqlite", video_recipe=recipe)
        matched = (len(lib.pairs(th=th, cutoff=cutoff)) for th, cutoff in ((10, 0.6), (16, 0.2)))
        row(f"`{recipe}`", f"{comb(len(lib.files()), 2):,}", *matched)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    print("| Copies | Recipe | Found | False pairs |\n|---|---|---|---|")
    plant(options.data / "videos", options.work)
    print("\n| Recipe | Pairs | Matched at 10, 0.6 | At 16, 0.2 |\n|---|---|---|---|")
    dub(options.data, options.work)


if __name__ == "__main__":
    main()
