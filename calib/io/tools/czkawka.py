"""Czkawka's similar images. Its maximum difference counts bits, and includes its end."""

import re
from pathlib import Path
from typing import Any

from calib.core.recipes.recipe import MAX_BITS
from calib.core.text_files import read_json
from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.paths import paths_under, paths_under_alias, tidy_path
from calib.io.tools.terms import Request, Threshold, Tool, ToolSettings, Value
from calib.store.imports import Imported

_ALGORITHMS = ("Mean", "Gradient", "Blockhash", "VertGradient", "DoubleGradient", "Median")
_FILTERS = ("Lanczos3", "Nearest", "Triangle", "Gaussian", "CatmullRom")
# As in the name of the cache, and so in that of the recipe.
_OPTIONS = re.compile(rf"([0-9]+)_({'|'.join(_ALGORITHMS)})_({'|'.join(_FILTERS)})", re.IGNORECASE)
_PRESETS = ("VeryHigh", "High", "Medium", "Small", "VerySmall")
# By hash size, up to the first that reaches 40. Size 8's "Minimal" differs between versions.
_PRESET_DISTANCES: dict[Value, tuple[int, ...]] = {
    8: (1, 2, 5, 7, 14),
    16: (2, 5, 15, 30, 40),
    32: (4, 10, 20, 40),
    64: (6, 20, 40),
}
_REMEDY = (
    "In one of Czkawka's graphical programs, have it also save its cache as JSON, search for "
    "similar images, and give the file cache_similar_images_….json."
)


def read(request: Request) -> Imported:
    """Read Czkawka's JSON cache. The file's name tells how the hashes were made."""
    file = request.file
    entries = read_json(file, _REMEDY)
    if not isinstance(entries, list):
        raise BadInput(f"{file} is not a list of pictures. {_REMEDY}")
    hashes = dict(_parse_entry(file, number, entry) for number, entry in enumerate(entries, 1))
    lengths = {8 * len(value) for value in hashes.values() if value}
    if not lengths or max(lengths) > MAX_BITS:
        raise BadInput(f"{file} holds no hashes of up to {MAX_BITS:,} bits. {_REMEDY}")
    if len(lengths) > 1:
        raise RecipeMismatch(f"{file} mixes hashes of {sorted(lengths)} bits. {_REMEDY}")
    root = request.root
    inside: dict[str, str] = {}
    if request.root_given:
        inside = paths_under(root, hashes) or paths_under_alias(root, hashes)
    if inside:  # one cache serves every folder that was ever searched
        if outside := len(hashes) - len(inside):
            warn(f"{outside:,} of the files in {file.name} lie outside {root}: left out.")
        hashes = {path: hashes[path] for path in inside}
    options = _OPTIONS.search(file.name)
    maker = f"czkawka:{options[0].lower()}" if options else "czkawka"
    return Imported(
        {path: value if set(value) not in ({0}, {255}) else None for path, value in hashes.items()},
        skip_reason="Czkawka compares no hash that is empty, all zeros or all ones",
        recipe=f"{maker}-{max(lengths)}",
        library_paths=inside,
    )


def settings(rule: Threshold) -> ToolSettings:
    """Give the maximum difference, and for older versions the nearest preset that is no looser."""
    most = rule.recipe.most_th
    if rule.th > most:
        raise BadInput(f"Czkawka's maximum difference stops at {most}. Give a th up to that.")
    values: dict[str, Value] = {"max_difference": rule.th}
    if options := _OPTIONS.search(rule.recipe.name):
        spelled = {name.lower(): name for name in (*_ALGORITHMS, *_FILTERS)}
        values["hash_size"] = int(options[1])
        values |= {"hash_alg": spelled[options[2]], "image_filter": spelled[options[3]]}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in values.items())
    usage = f"From version 11.0: czkawka_cli image --directories FOLDER {flags}"
    if distances := _PRESET_DISTANCES.get(values.get("hash_size", 0)):
        presets = dict(zip(distances, _PRESETS, strict=False))
        nearest = max((distance for distance in presets if distance <= rule.th), default=None)
        if nearest is None:
            usage += f"\nVersions 8 to 10 may have no preset under {distances[0]} for this size."
        else:
            values["similarity_preset"] = presets[nearest]
            usage += (
                f"\nVersions 8 to 10 take --similarity-preset {presets[nearest]} in place of "
                f"--max-difference. That is {nearest}, the nearest that is no looser."
            )
    return ToolSettings("czkawka", values, usage)


def _parse_entry(file: Path, number: int, entry: Any) -> tuple[str, bytes]:
    """Return the path and the hash of one entry of the cache."""
    try:
        # Newer caches have a list of hashes, and older ones a single hash.
        hashes = [bytes(list(value)) for value in entry.get("hashes", [entry.get("hash")])]
        path = tidy_path(entry["path"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInput(f"{file}, entry {number}: it lacks a path or a hash. {_REMEDY}") from None
    if len(hashes) > 1:
        raise BadInput(
            f"{file}, entry {number}: it has {len(hashes)} hashes, for mirrored or turned copies, "
            "and calib calibrates one for each picture. Search with geometric invariance off."
        )
    return path, b"".join(hashes)


TOOL = Tool(
    read,
    settings,
    how_to_import="Import its JSON cache",
    self_describing=True,
    has_file_format=True,
)
