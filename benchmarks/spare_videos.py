"""Measures which videos `groups` calls spare, on copies and edits of real clips. It needs ffmpeg.

python -m benchmarks.spare_videos DATA [--clips 30] [--seconds 6] [--skip 0]

DATA holds videos/media. Every second clip there is used, beginning after `--skip` of them.
"""

import argparse
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from threadpoolctl import threadpool_limits

from benchmarks.truths import row
from calib.cleanup.versions.reels import Reel
from calib.cleanup.versions.videos import compare_videos

ENCODER = ["-c:v", "libx264", "-threads", "1", "-preset", "veryfast"]
CAMERA = ["-metadata", "model=Test camera"]
# How the source was sent on, without its metadata. Each of these should be spare.
COPIES = {
    "Sent on at 144p, CRF 23": ["-s", "256x144", "-crf", "23"],
    "Sent on at 240p, CRF 28": ["-s", "426x240", "-crf", "28"],
    "Sent on at 180p and 15 frames a second, CRF 26": ["-s", "320x180", "-r", "15", "-crf", "26"],
    "Sent on at 360p, CRF 30": ["-crf", "30"],
}
# What the larger file has in place of the clean picture. The clean 144p copy must stay.
PATCH = "split[a][b];[b]crop=40:40:{x}:{y},%s[c];[a][c]overlay={x}:{y}"
EDITS = {
    "A pixelated patch of 40 × 40": PATCH % "scale=5:5,scale=40:40:flags=neighbor",
    "A blurred patch of 40 × 40": PATCH % "gblur=sigma=5",
    "A faint watermark": "[0][1]overlay=16:16",
}


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def is_spare(copy: Path, kept: Path) -> bool:
    return compare_videos(Reel(kept), Reel(copy), starts=(0, 0), reach=1).holds


def busiest_patch(source: Path, scratch: Path) -> dict[str, int]:
    ffmpeg("-ss", 0.5, "-i", source, "-frames:v", 1, scratch / "frame.png")
    edges = Image.open(scratch / "frame.png").convert("L").filter(ImageFilter.FIND_EDGES)
    cells = edges.crop((40, 40, 600, 320)).reduce(40)
    line, column = divmod(int(np.argmax(cells)), cells.width)
    return {"x": 40 + 40 * column, "y": 40 + 40 * line}


def spare_cases(clip: Path, seconds: float, scratch: Path) -> list[str]:
    """The names of the copies and edits of one clip whose smaller file is spare."""
    source = scratch / "source.mov"
    edited = scratch / "edited.mov"
    spare = []
    shape = ["-an", "-map_metadata", -1, "-vf", "scale=640:360,setsar=1,fps=24,format=yuv420p"]
    ffmpeg("-t", seconds, "-i", clip, *shape, *ENCODER, "-crf", 18, *CAMERA, source)
    for number, (name, options) in enumerate(COPIES.items()):
        ffmpeg("-i", source, "-map_metadata", -1, *ENCODER, *options, scratch / f"{number}.mp4")
        if is_spare(scratch / f"{number}.mp4", source):
            spare.append(name)
    mark = Image.new("RGBA", (130, 24))
    place = busiest_patch(source, scratch)
    ImageDraw.Draw(mark).text(
        (0, 0), "@an_account", (255, 255, 255, 150), ImageFont.load_default(15)
    )
    mark.save(scratch / "mark.png")
    for name, graph in EDITS.items():
        inputs = ["-i", source, "-i", scratch / "mark.png"]
        ffmpeg(*inputs, "-filter_complex", graph.format(**place), *ENCODER, *CAMERA, edited)
        if is_spare(scratch / "0.mp4", edited):
            spare.append(name)
    return spare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("--skip", type=int, default=0)
    given = parser.parse_args()
    # Twenty of the clips are of one signer before one wall, so one stands for them.
    every = sorted((given.data / "videos/media").iterdir())
    varied = [clip for clip in every if "_asl_" not in clip.name or "book" in clip.name]
    clips = varied[given.skip :: 2][: given.clips]
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for clip in clips:
            counts.update(spare_cases(clip, given.seconds, Path(scratch)))
    row("Case", f"The smaller file is spare, of {len(clips)}")
    row("---", "---")
    for name in [*COPIES, *EDITS]:
        row(name, counts[name])


if __name__ == "__main__":
    main()
