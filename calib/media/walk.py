"""Finds the media files under a folder."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from calib.media.exclusions import PassedOver
from calib.media.kinds import Kind, kind_by_name
from calib.media.names import MEDIA_SUFFIXES, UNSUPPORTED, is_sidecar_folder

# calib leaves this file in the folders that it fills, so that it never scans its own output.
OUTPUT_MARKER = ".calib-output"

# Dates such as Windows' zero, in 1601, do not fit a 64-bit count of nanoseconds.
_FURTHEST_NS = 2**63 - 1


class Stamp(NamedTuple):
    """A file is taken to be unchanged while this is.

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
    pending, passed = [""], passed or PassedOver()
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(root / prefix) as listing:
                entries = {entry.name: entry for entry in listing}
            folders = {name for name in entries if entries[name].is_dir(follow_symlinks=False)}
        except OSError as error:
            if not prefix:
                raise
            yield Listing(prefix, reason=f"the folder cannot be listed ({error.strerror})")
            continue
        if prefix and OUTPUT_MARKER in entries:
            continue
        for name in sorted(entries):
            if name[0] == ".":
                continue
            if passed.patterns and passed.excludes(root / prefix / name):
                continue
            if entries[name].is_symlink() and os.path.isdir(entries[name]):  # noqa: PTH112
                passed.links.append(root / prefix / name)
            if name in folders:
                if not is_sidecar_folder(f"{root.name}/{prefix}{name}"):
                    pending.append(f"{prefix}{name}/")
            elif (suffix := name[name.rfind(".") :].lower()) in MEDIA_SUFFIXES:
                yield _describe(entries[name], prefix + name, suffix)


def _describe(entry: os.DirEntry[str], path: str, suffix: str) -> Listing:
    kind = kind_by_name(suffix)
    if suffix in UNSUPPORTED:
        return Listing(path, reason=UNSUPPORTED[suffix])
    try:
        status = entry.stat()
    except OSError as error:
        return Listing(path, kind, reason=error.strerror)
    if not stat.S_ISREG(status.st_mode):
        return Listing(path, kind, reason="not a regular file")
    return Listing(path, kind, Stamp.of(status))


def _storable(nanoseconds: int) -> int:
    return max(-_FURTHEST_NS, min(nanoseconds, _FURTHEST_NS))
