"""Finds the media files under a folder."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from unicodedata import category

Kind = Literal["image", "video"]
KINDS: tuple[Kind, ...] = ("image", "video")

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".tif", ".tiff", ".bmp"}
    | {".avif", ".heic", ".heif", ".hif"}
)
RAW_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg"}
    | {".ts", ".mts", ".m2ts", ".vob", ".3gp", ".3g2", ".ogv", ".asf", ".h264", ".hevc"}
)
MEDIA_SUFFIXES = PICTURE_SUFFIXES | RAW_SUFFIXES | VIDEO_SUFFIXES

# calib leaves this file in the folders that it fills, so that it never scans its own output.
OUTPUT_MARKER = ".calib-output"


@dataclass(frozen=True, slots=True)
class Found:
    """A file as the folder lists it. `reason` is set when it is already known to be unusable."""

    path: str
    kind: Kind = "image"
    size: int = 0
    mtime_ns: int = 0
    reason: str | None = None


def walk(root: Path) -> Iterator[Found]:
    """Media files under `root`. Hidden names and links to folders are passed over."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(root / prefix) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise
            yield Found(prefix, reason=f"the folder cannot be listed ({error.strerror})")
            continue
        if prefix and any(entry.name == OUTPUT_MARKER for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")
            elif (suffix := Path(entry.name).suffix.lower()) in MEDIA_SUFFIXES:
                yield _describe(entry, prefix + entry.name, suffix)


def printable(text: str) -> str:
    """Spells out control characters and bytes that are not UTF-8, which file names may hold."""
    if text.isprintable():
        return text
    # Unusual spaces stay: macOS puts one in the name of every screenshot.
    return "".join(c if c.isprintable() or category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def _describe(entry: os.DirEntry[str], path: str, suffix: str) -> Found:
    kind: Kind = "video" if suffix in VIDEO_SUFFIXES else "image"
    if suffix in RAW_SUFFIXES:
        return Found(path, reason="camera RAW files are not supported")
    try:
        status = entry.stat()
    except OSError as error:
        return Found(path, kind, reason=error.strerror)
    if not stat.S_ISREG(status.st_mode):
        return Found(path, kind, reason="not a regular file")
    return Found(path, kind, status.st_size, status.st_mtime_ns)
