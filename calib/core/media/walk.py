"""Finds the media files under a folder."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from calib.core.media.exclusions import PassedOver
from calib.core.media.kinds import Kind, kind_by_name
from calib.core.media.names import (
    MEDIA_SUFFIXES,
    UNSUPPORTED,
    UNSUPPORTED_REASON,
    is_sidecar_folder,
)

# calib leaves this file in the folders that it fills, so that it never scans its own output.
OUTPUT_MARKER = ".calib-output"

ONLINE_ONLY = "it is online-only"

# Windows: IO_REPARSE_TAG_MOUNT_POINT, and the attributes OFFLINE, RECALL_ON_OPEN and
# RECALL_ON_DATA_ACCESS. macOS: SF_DATALESS.
_JUNCTION = 0xA0000003
_RECALLED = 0x1000 | 0x40000 | 0x400000
_DATALESS = 0x40000000
# Dates such as Windows' zero, in 1601, do not fit a 64-bit count of nanoseconds.
_FURTHEST_NS = 2**63 - 1


class Stamp(NamedTuple):
    """A file's size and times. While they stay the same, the file is taken to be unchanged.

    Editors can put the modification time back, but not the time of the last status change.
    """

    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        mtime_ns, ctime_ns = status.st_mtime_ns, status.st_ctime_ns
        if abs(mtime_ns) > _FURTHEST_NS or abs(ctime_ns) > _FURTHEST_NS:
            mtime_ns, ctime_ns = _storable(mtime_ns), _storable(ctime_ns)
        return cls(status.st_size, mtime_ns, ctime_ns)


class Listing(NamedTuple):
    """A file as the folder lists it. `reason` is set when it is already known to be unusable."""

    path: str
    kind: Kind = "image"
    stamp: Stamp = Stamp()
    reason: str | None = None


def walk(root: Path, passed: PassedOver | None = None) -> Iterator[Listing]:
    """Media files under `root`, less hidden names, sidecar folders and links to folders."""
    passed = passed or PassedOver()
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(root / prefix) as listing:
                entries = {entry.name: entry for entry in listing}
            folders = {name for name in entries if _is_folder(entries[name])}
        except OSError as error:
            if not prefix:
                raise
            yield Listing(prefix, reason=f"the folder cannot be listed ({error.strerror})")
            continue
        if prefix and OUTPUT_MARKER in entries:
            continue
        for name, entry in sorted(entries.items()):
            if name[0] == ".":
                if _is_placeholder(name):
                    passed.placeholders += 1
            elif passed.patterns and passed.excludes(root / prefix / name):
                continue
            elif name in folders:
                if not is_sidecar_folder(f"{root.name}/{prefix}{name}"):
                    pending.append(f"{prefix}{name}/")
            elif _leads_to_folder(entry):
                passed.links.append(root / prefix / name)
            elif (suffix := _suffix(name)) in MEDIA_SUFFIXES:
                yield _describe(entry, prefix + name, suffix=suffix, download=passed.download)
            else:
                passed.extensions[suffix] += 1


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def _is_placeholder(name: str) -> bool:
    """Whether a hidden file stands for a picture or video that is in iCloud."""
    return name.endswith(".icloud") and _suffix(name.removesuffix(".icloud")) in MEDIA_SUFFIXES


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Whether it is a real folder. A junction, Windows' usual link to one, is not."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    return getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) != _JUNCTION


def _leads_to_folder(entry: os.DirEntry[str]) -> bool:
    if entry.is_symlink():
        return os.path.isdir(entry)  # noqa: PTH112
    return entry.is_dir(follow_symlinks=False)


def is_online_only(status: os.stat_result) -> bool:
    """Whether reading it would download it."""
    attributes = getattr(status, "st_file_attributes", 0)
    flags = getattr(status, "st_flags", 0)
    return bool(attributes & _RECALLED or flags & _DATALESS)


def _describe(entry: os.DirEntry[str], path: str, *, suffix: str, download: bool) -> Listing:
    kind = kind_by_name(suffix)
    if suffix in UNSUPPORTED:
        return Listing(path, reason=UNSUPPORTED_REASON)
    try:
        status = entry.stat()
    except OSError as error:
        return Listing(path, kind, reason=error.strerror)
    if not stat.S_ISREG(status.st_mode):
        return Listing(path, kind, reason="not a regular file")
    if not download and is_online_only(status):
        return Listing(path, kind, reason=ONLINE_ONLY)
    return Listing(path, kind, Stamp.of(status))


def _storable(nanoseconds: int) -> int:
    return max(-_FURTHEST_NS, min(nanoseconds, _FURTHEST_NS))
