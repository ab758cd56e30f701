"""Sets the default video recipe beside `dense` and vPDQ, for what they find and for their time.

python -m benchmarks.reposted_videos DATA WORK

DATA holds `videos` and `reposted-videos`, each with `media/` and `truth.csv`. A third library is
made in WORK, of framings that calib was not developed on. It needs `ffmpeg` on the path, and
`pip install vpdq threatexchange`, which compiles against FFmpeg's headers.
"""

import argparse
import csv
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping
from math import comb
from pathlib import Path
from random import Random

import pandas as pd

import calib
from benchmarks.planted_videos import emptied
from benchmarks.timing import cpu_seconds
from benchmarks.truths import PRECISION, judged, read_groups, read_sources, row, scanned
from benchmarks.video_accuracy import length

_WITHIN = "scale={}:{}:force_original_aspect_ratio=decrease:force_divisible_by=2"
_TEXT = "drawtext=text='{}':fontcolor={}:fontsize={}:x=(w-tw)/2:y={}"
_OTHER_FOOTAGE = "life=s=40x40:r=24:seed=SEED:ratio=0.3:life_color=orange:death_color=navy"
FRAMINGS = {
    "Recorded from a phone's feed": f"{_WITHIN.format(340, 420)},pad=360:780:(ow-iw)/2:150:white,"
    f"{_TEXT.format('For you', 'black', 30, 50)},{_TEXT.format('412 comments', 'gray', 22, 640)}",
    "Under a joke": f"scale=480:-2,pad=iw:ih+110:0:110:white,"
    f"{_TEXT.format('When the weekend finally comes', 'black', 28, 40)}",
    "Above other footage": f"{_WITHIN.format(360, 320)},pad=360:320:(ow-iw)/2:(oh-ih)/2[top];"
    f"{_OTHER_FOOTAGE},scale=360:320,setsar=1[below];[top][below]vstack=shortest=1",
    "With a reaction in a corner": f"scale=560:-2[main];{_OTHER_FOOTAGE},scale=170:130[face];"
    "[main][face]overlay=W-w-12:H-h-12:shortest=1",
    "Tilted and zoomed": "scale=560:-2,rotate=5*PI/180,crop=iw*0.82:ih*0.82,eq=gamma=1.25",
    "Cropped upright": "crop='min(iw,ih*9/16)':ih,scale=-2:640",
}
COPIES_OF_A_CLIP = 3
# vPDQ's own defaults are a distance of 31, and 80% of the query's frames.
VPDQ_RULE = {"th": 31, "cutoff": 0.8}


def make_held_out(videos: Path, folder: Path) -> Path:
    """The videos, and three trimmed reposts of each one over 9 seconds that has no copy."""
    if (folder / "truth.csv").exists():
        return folder
    media = emptied(folder / "media")
    groups = read_groups(videos)
    sizes = Counter(groups.values())
    rows = [(path, group, "") for path, group in groups.items()]
    for path in groups:
        shutil.copyfile(videos / "media" / path, media / path)
    alone = [path for path in groups if sizes[groups[path]] == 1 and length(media / path) > 9]
    rng = Random(0)
    for number, path in enumerate(alone * COPIES_OF_A_CLIP):
        turn, clip = divmod(number, len(alone))
        name, framing = list(FRAMINGS.items())[(clip + 2 * turn) % len(FRAMINGS)]
        graph = f"fps=24,scale=iw*sar:ih,setsar=1,{framing.replace('SEED', str(number))}"
        even = "crop=trunc(iw/2)*2:trunc(ih/2)*2,setsar=1,format=yuv420p"
        source = ["-ss", f"{rng.uniform(0.3, 3):.2f}", "-t", "15", "-i", media / path]
        encoding = ["-an", "-vf", f"{graph},{even}", "-preset", "veryfast", "-crf", "27"]
        copy = f"repost-{number}.mp4"
        subprocess.run(["ffmpeg", "-v", "error", *source, *encoding, media / copy], check=True)
        rows.append((copy, groups[path], name))
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("path", "group", "source"), *rows])
    return folder


def by_calib(folder: Path, work: Path, recipe: str) -> tuple[pd.DataFrame, list[str]]:
    """The pairs of the certified rule, and the cells of its row."""
    store = emptied(work / "store") / "x.sqlite"
    with cpu_seconds() as scan:
        lib = scanned(folder / "media", store, video_recipe=recipe)
    with cpu_seconds() as comparison:
        lib.label(oracle=lib.truth(folder / "truth.csv"))
        tuning = lib.tune()
    assert tuning.certified
    pairs = judged(lib.pairs(th=tuning.th, cutoff=tuning.cutoff), read_groups(folder))
    rule = f"`{recipe}`, certified: {tuning.th}, {tuning.cutoff}"
    return pairs, [rule, *_tally(pairs), f"{scan():.0f} s", f"{comparison():.1f} s"]


def by_vpdq(folder: Path, work: Path) -> list[list[str]]:
    """The rows of vPDQ's defaults, and of its best setting in hindsight."""
    from threatexchange.extensions.vpdq.vpdq import VPDQSignal
    from threatexchange.extensions.vpdq.vpdq_brute_matcher import match_VPDQ_hash_brute
    from threatexchange.extensions.vpdq.vpdq_util import json_to_vpdq

    groups = read_groups(folder)
    hashes = emptied(work / "vpdq")
    with cpu_seconds() as scan:
        for path in groups:
            (hashes / f"{path}.json").write_text(VPDQSignal.hash_from_file(folder / "media" / path))
    # calib gives an import the very pairs that vPDQ's matcher does, and tries each setting quickly.
    store = emptied(work / "store") / "x.sqlite"
    lib = calib.from_hashes(hashes, source="vpdq", root=folder / "media", store=store)
    usable = lib.files().query("status == 'ok'").path
    frames = [json_to_vpdq((hashes / f"{path}.json").read_text()) for path in usable]
    with cpu_seconds() as comparison:
        for number, query in enumerate(frames):
            for other in frames[:number]:
                match_VPDQ_hash_brute(query, other, 50, VPDQ_RULE["th"])
    tried = {
        (th, tenths / 10): judged(lib.pairs(th=th, cutoff=tenths / 10), groups)
        for th in range(0, 97, 8)
        for tenths in range(2, 11)
    }
    precise = [setting for setting, pairs in tried.items() if pairs.true.mean() >= PRECISION]
    best = max(precise, key=lambda setting: tried[setting].true.sum(), default=None)
    times = f"{scan():.0f} s", f"{comparison():.1f} s"
    rows = [["vPDQ, its defaults", *_tally(judged(lib.pairs(**VPDQ_RULE), groups)), *times]]
    if best:
        rows.append(["vPDQ, its best at 0.95: {}, {}".format(*best), *_tally(tried[best]), "", ""])
    return rows


def _tally(pairs: pd.DataFrame) -> tuple[str, str]:
    return str(pairs.true.sum()), str((~pairs.true).sum())


def show_by_framing(pairs: pd.DataFrame, sources: Mapping[str, str]) -> None:
    """How many reposts of each framing match the video that they were made from."""
    true = pairs[pairs.true]
    ends = zip(true.a.map(sources), true.b.map(sources), strict=True)
    found = Counter(first or second for first, second in ends if not (first and second))
    made = Counter(sources.values())
    for name in FRAMINGS:
        row(name, f"{found[name]} of {made[name]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    data, work = options.data.absolute(), options.work.absolute()
    held_out = make_held_out(data / "videos", work / "held-out")
    row("Library", "Rule", "True", "False", "Scan", "Comparison")
    for folder in (data / "videos", data / "reposted-videos", held_out):
        true_pairs = sum(comb(size, 2) for size in Counter(read_groups(folder).values()).values())
        pairs, default = by_calib(folder, work, "dense+patches")
        row(f"{folder.name}, {true_pairs} true pairs", *default)
        for cells in (by_calib(folder, work, "dense")[1], *by_vpdq(folder, work)):
            row("", *cells)
    show_by_framing(pairs, read_sources(held_out))


if __name__ == "__main__":
    main()
