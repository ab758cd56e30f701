"""Measures the recipes on copies at other speeds and inside bars. It needs `ffmpeg` on the path.

python -m benchmarks.edited_videos DATA
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from loky import get_reusable_executor

from benchmarks.guarantee import show
from benchmarks.video_accuracy import length, matching

_LINE = "drawtext=text='{}':fontcolor=white:fontsize=w/24:x=(w-tw)/2:y=h*{}:enable='{}'"
EDITS = {
    "A quarter of the speed": "setpts=4*PTS,fps=12",
    "Twice the speed": "setpts=PTS/2,fps=24",
    "Three times the speed": "setpts=PTS/3,fps=24",
    "A bar below": "pad=iw:2*trunc(ih*0.65):0:0",
    "A bar on the right": "pad=2*trunc(iw*0.62):ih:0:0",
    "Subtitles in a bar": "pad=iw:2*trunc(ih*0.68):0:(oh-ih)/2,"
    + _LINE.format("We should have left before the rain began,", 0.88, "lt(mod(t,4),2.5)")
    + ","
    + _LINE.format("but nobody told me about the bridge.", 0.93, 1),
}
RECIPES = ("dense+patches", "dense")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    clips = sorted((parser.parse_args().data.absolute() / "videos/media").iterdir())
    pool = get_reusable_executor()
    lengths = pool.map(length, clips)
    long = [clip for clip, seconds in zip(clips, lengths, strict=True) if seconds > 9]
    counts = np.sum(list(pool.map(matches, long)), axis=0).T
    rows = [
        [name, *(f"{count} of {len(long)}" for count in by_recipe)]
        for name, by_recipe in zip(EDITS, counts, strict=True)
    ]
    show("Copies that match their source", "|".join(["Copy", *RECIPES]), rows)


def matches(clip: Path) -> list[list[bool]]:
    """Marks `[recipe, edit]` if that copy of the clip matches it at th=10, cutoff=0.6."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, f"{number}.mp4") for number in range(len(EDITS))]
        command: list[str | Path] = ["ffmpeg", "-v", "error", "-i", clip]
        for copy, edit in zip(copies, EDITS.values(), strict=True):
            command += ["-an", "-vf", f"scale='min(400,iw)':-2,{edit}", "-preset", "veryfast", copy]
        subprocess.run(command, check=True)
        return [matching(clip, copies, recipe) for recipe in RECIPES]


if __name__ == "__main__":
    main()
