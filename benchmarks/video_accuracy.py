"""Measures the video recipes on real clips, and prints docs/results.md's tables.

python -m benchmarks.video_accuracy DATA

DATA/videos holds `media/` and `truth.csv`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from loky import get_reusable_executor
from numpy.typing import NDArray

import calib
from benchmarks.guarantee import show
from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading_video
from calib.core.media.synthetic.encoding import write_video

RECIPES = ("dense+patches", "dense", "buckets", "keyframes")
TRIMS = (0.7, 1.3, 2.4, 3.1, 3.8)
FAMILY = 7  # a clip and its copies
RATE = 30
SIDE = 480


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data.absolute() / "videos"
    clips = sorted((folder / "media").iterdir())
    pool = get_reusable_executor()
    seconds = dict(zip(clips, pool.map(length, clips), strict=True))

    header = "Recipe|At th=10, cutoff=0.6|Best with at most 2 false|Certified for 0.90|Labels"
    show("True and false pairs", header, [on_the_set(folder, recipe) for recipe in RECIPES])

    long = [clip for clip in clips if seconds[clip] > 9]
    matched = np.array(list(pool.map(edited_copies, long)))
    rows = [
        [recipe, f"{m[:, :-1].sum()} of {m[:, :-1].size}", f"{m[:, -1].sum()} of {len(m)}"]
        for recipe, m in zip(RECIPES, matched.swapaxes(0, 1), strict=True)
    ]
    show("Copies that match their source", "Recipe|Head-trimmed|Scenes re-ordered", rows)

    rows = [family(clip, clips) for clip in clips if seconds[clip] >= 20]
    show("Families", "Clip|Lowest pair|Lowest cell|Highest control", rows)


def length(clip: Path) -> float:
    with reading_video(clip) as video:
        return max(frame.time + frame.length for frame in video.frames())


def on_the_set(folder: Path, recipe: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store.sqlite")
        lib = calib.scan(folder / "media", video_recipe=recipe, store=store, progress=False)
        oracle = lib.truth(folder / "truth.csv")

        def tally(th: int, cutoff: float) -> tuple[int, int]:
            pairs = lib.pairs(th=th, cutoff=cutoff)
            true = sum(map(oracle, pairs.a, pairs.b))
            return true, len(pairs) - true

        def text(th: int | None, cutoff: float | None) -> str:
            if th is None or cutoff is None:
                return "none"
            return "{}, {} ({}, {})".format(*tally(th, cutoff), th, cutoff)

        lib.label(oracle=oracle, precision=0.9)
        tuning = lib.tune(precision=0.9)
        tallies = {
            (row.th, row.cutoff): tally(row.th, row.cutoff) for row in tuning.curve.itertuples()
        }
        clean = [setting for setting, (_, false) in tallies.items() if false <= 2]
        best = max(clean, key=lambda s: (tallies[s][0], -tallies[s][1]), default=(None, None))
        customary = "{}, {}".format(*tallies[10, 0.6])
        return [recipe, customary, text(*best), text(tuning.th, tuning.cutoff), str(tuning.labels)]


def edited_copies(clip: Path) -> NDArray[np.bool_]:
    """Marks `[recipe, copy]` if it matches at th=10, cutoff=0.6.

    The copies are trimmed, except the last, whose thirds are reversed.
    """
    with reading_video(clip) as video:
        frames = [frame.fitted(SIDE) for frame in every(1 / RATE, video.frames())]
    third = len(frames) // 3
    copies = [frames[round(seconds * RATE) :] for seconds in TRIMS]
    copies.append(frames[2 * third :] + frames[third : 2 * third] + frames[:third])
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.mp4") for number in range(len(copies))]
        for path, copy in zip(paths, copies, strict=True):
            write_video(path, copy, rate=RATE)
        return np.array([matching(clip, paths, recipe) for recipe in RECIPES])


def matching(clip: Path, copies: list[Path], recipe: str) -> list[bool]:
    """Whether each of the copies matches the clip at th=10, cutoff=0.6."""
    config = calib.Config(video=calib.Rule(recipe, 10, 0.6))
    source = config.fingerprint(clip)
    return [config.matches(source, copy) for copy in copies]


def family(clip: Path, clips: list[Path]) -> list[str]:
    """Scores a clip's family. The controls are every tenth clip from another source."""
    controls = [other for other in clips[::10] if other.name[:3] != clip.name[:3]]
    with tempfile.TemporaryDirectory() as scratch:
        scores = calib.family_matrix(clip, folder=scratch, controls=controls).scores
    ours = slice(FAMILY)
    pairs = np.maximum(scores, scores.T)
    figures = pairs[ours, ours].min(), scores[ours, ours].min(), pairs[ours, FAMILY:].max()
    return [clip.name, *(f"{figure:.2f}" for figure in figures)]


if __name__ == "__main__":
    main()
