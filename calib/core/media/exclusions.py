"""What a walk passes over at the user's wish, or without it."""

import os
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath


class PassedOver:
    """Decides what a walk leaves out, and counts it.

    `matched` counts what each of the `patterns` has left out. `links` lead to folders. `extensions`
    counts the files that are no media by their names. `placeholders` counts those that stand for a
    picture or video in iCloud. With `download`, online-only files are taken in.
    """

    def __init__(self, patterns: Sequence[str] = (), *, download: bool = False) -> None:
        self.download = download
        self.patterns = {pattern: _normalised(pattern) for pattern in patterns}
        self.matched = Counter[str]()
        self.links: list[Path] = []
        self.extensions = Counter[str]()
        self.placeholders = 0

    def excludes(self, path: Path) -> bool:
        """Whether any pattern matches the end of the whole path, in any letter case."""
        spelled = path.as_posix().lower()
        matching = [given for given, plain in self.patterns.items() if _matches(spelled, plain)]
        self.matched.update(matching)
        return bool(matching)


def _normalised(pattern: str) -> str:
    pattern = pattern.strip().replace("\\", "/")
    if pattern.startswith(("/", "~", "../")):
        pattern = Path(os.path.realpath(Path(pattern).expanduser())).as_posix()
    return pattern.removeprefix("./").removeprefix("**/").removesuffix("/**").rstrip("/").lower()


def _matches(path: str, pattern: str) -> bool:
    if pattern in ("", "."):
        return False
    if path.endswith(f"/{pattern.lstrip('/')}"):  # as in "[2019] trip"
        return True
    if "**" in pattern:
        return fnmatchcase(path, f"*/{pattern.lstrip('/').replace('**/', '*')}")
    return PurePosixPath(path).match(pattern)
