"""Runs the real tools beside calib, and exits 1 if they disagree anywhere.

python -m benchmarks.peers DATA

It needs `pip install imagededup perception vpdq threatexchange`: imagededup brings torch, and
vpdq compiles against FFmpeg's headers. Each folder of DATA that is named below holds `media/`.
vPDQ's C++ tools are checked too if `vpdq-hash-video` and `match-hashes-brute` are on the path.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from itertools import combinations, permutations
from pathlib import Path

import imagehash
from PIL import Image

import calib
from calib.core.recipes.image.tool_hashes import IMAGEHASH_FUNCTIONS

SETS = ("photos", "icons", "screenshots")
THRESHOLDS = (0, 5, 6, 10)
VIDEO_RULES = ((31, 0.8, "larger"), (32, 0.5, "larger"), (40, 0.5, "smaller"))
CPP_HASHER = "vpdq-hash-video"

# What was checked, the number of cases, and the number that differ.
Row = tuple[str, int, int]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    warnings.simplefilter("ignore")
    failed = False
    print("| Set | Check | Cases | Differ |\n| --- | --- | --- | --- |")
    checks = [(n, check) for n in SETS for check in (by_imagehash, by_imagededup, by_perception)]
    checks.append(("videos", by_vpdq))
    if shutil.which(CPP_HASHER):
        checks.append(("videos", by_vpdq_cpp))
    for name, check in checks:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            for what, cases, differ in check(data / name / "media"):
                print(f"| {name} | {what} | {cases:,} | {differ:,} |", flush=True)
                failed |= bool(differ) or not cases
    sys.exit(failed)


def files_in(media: Path) -> list[str]:
    return sorted(p.relative_to(media).as_posix() for p in media.rglob("*") if p.is_file())


def same_hashes(library: calib.Library, theirs: dict[str, str]) -> Row:
    """Compares each file's hash with the tool's.

    An animation is a video in a library, so its first frame is asked for apart.
    """
    ours = dict(library.files()[["path", "hash"]].dropna().values)
    for path in theirs.keys() - ours.keys():
        ours[path] = calib.fingerprint(
            library.root / path, recipe=library.recipe, video_recipe=None
        ).hex
    differ = sum(ours.get(path) != theirs.get(path) for path in ours | theirs)
    return f"{library.recipe} hashes", len(ours | theirs), differ


def same_pairs(library: calib.Library, rule: calib.Rule, theirs: Iterable[Iterable[str]]) -> Row:
    """Compares the pairs that the rule matches with those that the tool found."""
    files = library.files()
    videos = set(files.path[files.kind != rule.kind])
    found = {pair for pair in map(frozenset, theirs) if not pair & videos}
    listed = library.pairs(config=calib.Config.of([rule]), kind=rule.kind)
    ours = set(map(frozenset, listed[["a", "b"]].values))
    on_the_line = listed.similarity == rule.cutoff if rule.cutoff else listed.distance == rule.th
    return f"{rule} pairs, {on_the_line.sum():,} on the line", len(ours | found), len(ours ^ found)


def exported(library: calib.Library, tool: str, **rule: float | str) -> tuple[calib.Rule, dict]:
    """Exports a rule for the tool, and gives it with the tool's settings."""
    config = calib.load_config(library.export(tool=tool, **rule))
    return next(iter(config.rules.values())), dict(config.for_tool(tool).settings)


def by_imagehash(media: Path) -> Iterator[Row]:
    for method, function in IMAGEHASH_FUNCTIONS.items():
        for size in (16, 8):
            library = calib.scan(media, recipe=f"imagehash:{method}-{size}", progress=False)
            hasher = getattr(imagehash, function)
            theirs = {path: hasher(Image.open(media / path), size) for path in files_in(media)}
            yield same_hashes(library, {path: str(value) for path, value in theirs.items()})
        if method == "dhash":
            apart = [(a, b, theirs[a] - theirs[b]) for a, b in combinations(theirs, 2)]
            for th in THRESHOLDS:
                rule, settings = exported(library, "imagehash", th=th)
                near = (pair for *pair, bits in apart if bits <= settings["max_distance"])
                yield same_pairs(library, rule, near)


def by_imagededup(media: Path) -> Iterator[Row]:
    from imagededup.methods import AHash, DHash, PHash

    for method, kind in (("ahash", AHash), ("phash", PHash), ("dhash", DHash)):
        hasher = kind(verbose=False)
        theirs = hasher.encode_images(media, recursive=True)
        scanned = calib.scan(media, recipe=f"imagededup:{method}", progress=False)
        yield same_hashes(scanned, theirs)
    Path("encodings.json").write_text(json.dumps(theirs))
    imported = calib.from_hashes("encodings.json", source="imagededup", root=media)
    for library in (scanned, imported):
        for th in THRESHOLDS:
            rule, settings = exported(library, "imagededup", th=th)
            found = hasher.find_duplicates(encoding_map=theirs, **settings)
            yield same_pairs(library, rule, ((a, b) for a in found for b in found[a]))


def by_perception(media: Path) -> Iterator[Row]:
    from perception import hashers, tools

    hasher = hashers.DHash()
    files = [str(media / path) for path in files_in(media)]
    Path("hashes.json").write_text(json.dumps(hasher.compute_parallel(files)))
    library = calib.from_hashes("hashes.json", source="perception", root=media)
    for th in THRESHOLDS:
        rule, settings = exported(library, "perception", th=th)
        found = tools.deduplicate(files, hashers=[(hasher, settings["threshold"])])
        yield same_pairs(library, rule, ([os.path.relpath(p, media) for p in two] for two in found))


def by_vpdq(media: Path) -> Iterator[Row]:
    from threatexchange.extensions.vpdq.vpdq import VPDQSignal
    from threatexchange.extensions.vpdq.vpdq_brute_matcher import match_VPDQ_hash_brute
    from threatexchange.extensions.vpdq.vpdq_util import json_to_vpdq

    for path in files_in(media):
        file = Path("hashes", f"{path}.json")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(VPDQSignal.hash_from_file(media / path))
    library = calib.from_hashes("hashes", source="vpdq", root=media)
    usable = library.files().query("status == 'ok'").path  # vPDQ divides by zero on the others
    theirs = {path: json_to_vpdq(Path("hashes", f"{path}.json").read_text()) for path in usable}
    for th, cutoff, direction in VIDEO_RULES:
        rule, settings = exported(library, "vpdq", th=th, cutoff=cutoff, direction=direction)
        limits = settings["quality_tolerance"], settings["distance_tolerance"]
        found = (
            (a, b)
            for a, b in permutations(theirs, 2)
            if (shares := match_VPDQ_hash_brute(theirs[a], theirs[b], *limits))
            and shares.query_match_percent >= settings["query_match_pct_thresh"]
            and shares.compared_match_percent >= settings["compare_match_pct_thresh"]
        )
        yield same_pairs(library, rule, found)


def by_vpdq_cpp(media: Path) -> Iterator[Row]:
    theirs = {path: Path("hashes", f"{path}.txt") for path in files_in(media)}
    for path, file in theirs.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([CPP_HASHER, "-i", media / path, "-o", file, "-r", "1"], capture_output=True)
    library = calib.from_hashes("hashes", source="vpdq", root=media)
    usable = library.files().query("status == 'ok'").path
    for th, cutoff, direction in VIDEO_RULES:
        rule, settings = exported(library, "vpdq", th=th, cutoff=cutoff, direction=direction)
        limits = [str(settings[f"{name}Tolerance"]) for name in ("distance", "quality")]
        found = []
        for a, b in combinations(usable, 2):
            said = subprocess.check_output(["match-hashes-brute", theirs[a], theirs[b], *limits])
            least, most = sorted(float(line.split()[0]) for line in said.splitlines())
            if most >= settings["qMatch"] and least >= settings["tMatch"]:
                found.append((a, b))
        yield same_pairs(library, rule, found)


if __name__ == "__main__":
    main()
