"""Finds the files that belong together by name: a Live Photo's halves, RAW+JPEG and sidecars."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from calib.media.names import MEDIA_SUFFIXES, RAW_SUFFIXES, UNSUPPORTED_RAW

_ROLES = (
    dict.fromkeys(MEDIA_SUFFIXES, "other")
    | dict.fromkeys(RAW_SUFFIXES | UNSUPPORTED_RAW, "raw")
    | dict.fromkeys((".jpg", ".jpeg", ".heic", ".heif", ".hif"), "photo")
    | dict.fromkeys((".mov", ".mp4", ".mp"), "clip")
)
# Google Takeout adds ".supplemental-metadata", cuts that short, and numbers a repeated name last.
_SIDECAR = re.compile(r"(.+?)(?:\.s(?:u[a-z-]*)?|\.)?(\(\d+\))?\.(?:xmp|aae|json|pp3|dop|thm|srt)")
# Apple's record of an edit to IMG_1234 may be IMG_O1234.AAE.
_ORIGINAL_MARK = re.compile(r"(?<=^img_)o(?=\d+\.aae$)")


class _Name(NamedTuple):
    """A sidecar's `suffix` is that of the one file that it is for, or empty if it is for all."""

    stem: str
    suffix: str
    role: str


def companions_of(path: Path) -> list[Path]:
    """Those in its folder, as that is now. A sidecar's are the files that it describes."""
    if (own := _parsed(path.name)) is None:
        return []
    with suppress(OSError, ValueError):
        namesakes = _listing(path.parent, path.parent.stat().st_mtime_ns).get(own.stem, ())
        return [path.with_name(name) for name, other in namesakes if _belong(own, other)]
    return []


def is_half(path: Path) -> bool:
    """Whether a companion is itself a picture or a video, and not a RAW file or a sidecar."""
    return _ROLES.get(path.suffix.lower()) in ("photo", "clip", "other")


def _belong(first: _Name, second: _Name) -> bool:
    roles = {first.role, second.role}
    if len(roles) == 2 and "sidecar" in roles:
        suffix, its_own = (first.suffix, second.suffix)[:: 1 if first.role == "sidecar" else -1]
        # A RAW file goes with its JPEG, and so must the RAW file's sidecar.
        return suffix in ("", its_own) or (_ROLES.get(suffix) == "raw" and "photo" in roles)
    return len(roles) == 2 and "other" not in roles


@lru_cache(maxsize=4096)
def _listing(folder: Path, _mtime_ns: int) -> Mapping[str, list[tuple[str, _Name]]]:
    """By stem, for the stems that several files have."""
    stems = defaultdict(list)
    for name in sorted(os.listdir(folder)):  # noqa: PTH208
        if parsed := _parsed(name):
            stems[parsed.stem].append((name, parsed))
    return {stem: names for stem, names in stems.items() if len(names) > 1}


def _parsed(name: str) -> _Name | None:
    name = name.lower()
    stem, dot, suffix = name.rpartition(".")
    if role := _ROLES.get(dot + suffix):
        return _Name(stem, dot + suffix, role)
    if not (sidecar := _SIDECAR.fullmatch(_ORIGINAL_MARK.sub("", name))):
        return None
    stem, dot, suffix = sidecar[1].rpartition(".")
    stem, suffix = (stem, dot + suffix) if dot + suffix in _ROLES else (sidecar[1], "")
    return _Name(stem + (sidecar[2] or ""), suffix, "sidecar")
