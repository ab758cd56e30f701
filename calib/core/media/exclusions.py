"""What a walk passes over at the user's wish, or without it."""

import os
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath


class PassedOver:
    """`matched` counts what each of the `patterns` has left out. `links` lead to folders.

    `extensions` counts the files that are no media by their names. `placeholders` counts those that
    stand for a picture or video in iCloud. With `download`, online-only files are taken in.
    """

    def __init__(self, patterns: Sequence[str] = (), *, download: bool = False) -> None:
        self.download, self.extensions, self.placeholders = download, Counter[str](), 0
        self.patterns = {pattern: _plain(pattern) for pattern in patterns}
        self.matched, self.links = Counter[str](), list[Path]()

    def excludes(self, path: Path) -> bool:
        """A pattern matches the end of a whole path, in any letter case."""
        spelled = path.as_posix().lower()
        matching = [given for given, plain in self.patterns.items() if _matches(spelled, plain)]
        self.matched.update(matching)
        return bool(matching)


def _plain(pattern: str) -> str:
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
