"""Tells a drive that was unplugged from files that were deleted."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def mount_points(root: Path, paths: Iterable[str]) -> list[str]:
    """The folders above `paths` where a drive is mounted, each ending in `/`. `root` is ""."""
    nearest = {path.rpartition("/")[0] for path in paths}
    folders = {up for folder in map(PurePosixPath, nearest) for up in (folder, *folder.parents)}
    prefixes = (f"{folder}/".removeprefix("./") for folder in folders)
    return sorted(prefix for prefix in prefixes if os.path.ismount(root / prefix))


def is_mounted(folder: Path) -> bool:
    """Whether a drive is mounted at the folder, and answers."""
    return os.path.ismount(folder) and answers(folder)


def answers(folder: Path) -> bool:
    """Whether the folder lists anything.

    A drive that is pulled out leaves a folder that is gone, empty or cannot be listed.
    """
    with suppress(OSError), os.scandir(folder) as listing:
        return next(listing, None) is not None
    return False


def are_there(root: Path, folders: Iterable[str], mounted: Iterable[str], path: str) -> bool:
    """Whether the scanned folder and the drives that hold `path` still answer."""
    held = all(answers(root / prefix) for prefix in folders if path.startswith(prefix))
    return held and all(is_mounted(root / prefix) for prefix in mounted if path.startswith(prefix))


def readable(root: Path, paths: Iterable[str]) -> Iterator[bool]:
    """Yields whether each of the files can be read.

    There may be millions, so it does without pathlib and asks only once about a missing folder.
    """
    base = os.path.join(root, "")  # noqa: PTH118
    has_folder = cache(lambda folder: os.path.isdir(os.path.join(base, folder)))  # noqa: PTH112, PTH118
    missing = ""  # the folder of the last path, if that is not there
    for path in paths:
        if missing and path.startswith(missing):
            yield False
            continue
        folder = path[: path.rfind("/") + 1]
        there = has_folder(folder)
        missing = "" if there else folder
        yield there and "\0" not in path and os.access(os.path.join(base, path), os.R_OK)  # noqa: PTH118
