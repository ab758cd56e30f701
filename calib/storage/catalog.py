"""The store's files and fingerprints, as read at one moment."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from calib.calibration.labels import Answer, Pair
from calib.fingerprints.recipes import Recipe, recipe_named
from calib.fingerprints.video_recipes import VideoRecipe, video_recipe_named
from calib.media.facts import Facts, read_facts
from calib.media.walk import KINDS, Kind
from calib.storage.database import Database, Settings, read_settings

WITH_FINGERPRINTS = (
    "files LEFT JOIN fingerprints ON fingerprints.content = files.content "
    "AND recipe = CASE kind WHEN 'image' THEN ? ELSE ? END"
)


class File(NamedTuple):
    """`status` is ok, flat, partial, skipped, or pending where a scan was interrupted."""

    path: str
    kind: Kind
    status: str
    reason: str | None
    content: bytes | None
    hash: bytes | None
    mtime_ns: int
    seconds: float | None
    size: int
    width: int | None
    height: int | None
    ctime_ns: int | None


@dataclass(frozen=True, eq=False)
class Catalog:
    """The library at one moment. Its items are the distinct contents that have a hash."""

    settings: Settings
    files: Sequence[File]

    @property
    def recipe(self) -> Recipe:
        return recipe_named(self.settings.recipe)

    @property
    def video_recipe(self) -> VideoRecipe:
        return video_recipe_named(self.settings.video_recipe)

    def of_kind(self, kind: Kind) -> "Catalog":
        return self._by_kind[kind]

    @property
    def kinds(self) -> list[Kind]:
        """The kinds of which it has enough different files to calibrate."""
        return [kind for kind in KINDS if len(self.of_kind(kind).items) > 1]

    @property
    def default_kind(self) -> Kind:
        """Pictures, unless only the videos can be calibrated, or there is nothing else."""
        return (self.kinds or [kind for kind in KINDS if self.of_kind(kind).paths] or KINDS)[0]

    @cached_property
    def paths(self) -> Mapping[bytes, list[str]]:
        """The files of each content, sorted."""
        paths = defaultdict(list)
        for file in self.files:
            if file.content is not None:
                paths[file.content].append(file.path)
        return dict(paths)

    @cached_property
    def items(self) -> Mapping[bytes, bytes]:
        return {file.content: file.hash for file in self.files if file.content and file.hash}

    @property
    def item_files(self) -> list[int]:
        return [len(self.paths[content]) for content in self.items]

    @cached_property
    def oldest(self) -> Mapping[bytes, File]:
        """The file that dates each content."""
        newest_first = sorted(self.files, key=lambda file: -file.mtime_ns)
        return {file.content: file for file in newest_first if file.content}

    @cached_property
    def copies(self) -> list[list[str]]:
        return [paths for paths in self.paths.values() if len(paths) > 1]

    @property
    def flat_copies(self) -> list[int]:
        """The size of each set of byte-identical files that has no hash."""
        sets = (paths for content, paths in self.paths.items() if content not in self.items)
        return [len(paths) for paths in sets if len(paths) > 1]

    @property
    def summary(self) -> str:
        counts = Counter(file.status for file in self.files)
        parts = {
            f"to compare with {self.recipe.name}": len(self.of_kind("image").items),
            f"to compare as video with {self.video_recipe.name}": len(self.of_kind("video").items),
            "byte-identical to another": sum(len(self.paths[item]) - 1 for item in self.items),
            **{status: counts[status] for status in ("flat", "skipped", "pending")},
        }
        listed = ", ".join(f"{count:,} {part}" for part, count in parts.items() if count)
        text = f"{len(self.files):,} file{'s' * (len(self.files) != 1)} ({listed})."
        if not self.kinds and not counts["pending"]:
            text += " Calibrating takes two different pictures or videos: add more, and rescan."
        return text

    def with_status(self, status: str) -> list[File]:
        return [file for file in self.files if file.status == status]

    def name(self, content: bytes) -> str:
        return self.paths[content][0]

    def names(self, contents: Iterable[bytes]) -> list[str]:
        return sorted(map(self.name, contents))

    def facts(self, file: File) -> Facts:
        """As they were scanned. Where the store lacks the dimensions, as the file has them now."""
        if file.width is None:
            return read_facts(self.settings.root / file.path)._replace(seconds=file.seconds)
        return Facts(file.size, file.width, file.height, file.seconds)

    def among(self, answers: Mapping[Pair, Answer]) -> dict[Pair, Answer]:
        """The answers about pairs whose files are both here."""
        here = self.paths
        return {(a, b): answer for (a, b), answer in answers.items() if a in here and b in here}

    @cached_property
    def _by_kind(self) -> dict[Kind, "Catalog"]:
        files = {kind: [file for file in self.files if file.kind == kind] for kind in KINDS}
        return {kind: Catalog(self.settings, files[kind]) for kind in KINDS}


def read_catalog(database: Database) -> Catalog:
    with database.reading() as connection:
        settings = read_settings(connection)
        rows = connection.execute(
            "SELECT path, kind, reason, files.content, hash, damage, fingerprints.content IS NOT "
            f"NULL, mtime_ns, seconds, size, width, height, ctime_ns FROM {WITH_FINGERPRINTS}",
            (settings.recipe, settings.video_recipe),
        ).fetchall()
    files = []
    for path, kind, reason, content, value, damage, fingerprinted, *rest in rows:
        if reason is not None:
            status, value = "skipped", None
        elif not fingerprinted:
            status, reason = "pending", "the scan has not reached it"
        elif damage is not None:
            status, reason = "partial", damage
        elif value is None:
            status, reason = "flat", "too little structure to hash; matches only exact copies"
        else:
            status = "ok"
        files.append(File(os.fsdecode(path), kind, status, reason, content, value, *rest))
    return Catalog(settings, sorted(files, key=lambda file: file.path))
