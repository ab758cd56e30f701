"""The store's files and fingerprints: reading them, and bringing them up to date."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from calib.calibration.labels import Answer, Pair
from calib.errors import UnreadableFile
from calib.fingerprints.recipes import Recipe, recipe_named
from calib.fingerprints.scan import Outcome
from calib.fingerprints.video_recipes import VideoRecipe, video_recipe_named
from calib.media.facts import Facts, read_facts
from calib.media.walk import KINDS, Found, Kind
from calib.storage.database import Database, Settings, read_settings, touch

_WITH_FINGERPRINTS = (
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
            f"NULL, mtime_ns, seconds, size, width, height FROM {_WITH_FINGERPRINTS}",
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


def begin_scan(
    database: Database, settings: Settings, found: Sequence[Found]
) -> tuple[list[str], int]:
    """Makes the file list match `found`. Returns the paths to fingerprint, and how many are gone.

    Skipped files are tried again, since their cause can be put right without touching them.
    """
    with database.configuring(settings) as connection:
        before = {
            os.fsdecode(path): tuple(state)
            for path, *state in connection.execute("SELECT path, size, mtime_ns, reason FROM files")
        }
        connection.executemany(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, NULL, ?)",
            [
                (os.fsencode(file.path), file.kind, file.size, file.mtime_ns, file.reason)
                for file in found
                if before.get(file.path) != (file.size, file.mtime_ns, file.reason)
            ],
        )
        gone = before.keys() - {file.path for file in found}
        connection.executemany(
            "DELETE FROM files WHERE path = ?", [(os.fsencode(path),) for path in gone]
        )
        pending = connection.execute(
            f"SELECT path FROM {_WITH_FINGERPRINTS} "
            "WHERE reason IS NULL AND fingerprints.content IS NULL",
            (settings.recipe, settings.video_recipe),
        )
        return [os.fsdecode(path) for (path,) in pending], len(gone)


def save_outcomes(database: Database, outcomes: Iterable[tuple[str, Outcome]]) -> None:
    with database.writing() as connection:
        for path, outcome in outcomes:
            if isinstance(outcome, UnreadableFile):
                reason = outcome.reason.encode(errors="backslashreplace").decode()
                connection.execute(
                    "UPDATE files SET reason = ? WHERE path = ?",
                    (reason, os.fsencode(path)),
                )
                continue
            connection.execute(
                "UPDATE files SET kind = ?, content = ? WHERE path = ?",
                (outcome.kind, outcome.content, os.fsencode(path)),
            )
            about = outcome.seconds, outcome.damage, *outcome.dimensions
            connection.execute(
                "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?, ?)",
                (outcome.recipe, outcome.content, outcome.hash, *about),
            )
        touch(connection)


def save_imported(
    database: Database, settings: Settings, hashes: Mapping[str, bytes | None]
) -> None:
    """Replaces the file list. An imported file is known by its path, so its labels follow that."""
    files, fingerprints = [], []
    for path, value in hashes.items():
        name = os.fsencode(path)
        content = hashlib.sha256(b"path:" + name).digest()
        files.append((name, content, None if value else "the table gives no hash"))
        fingerprints.append((settings.recipe, content, value))
    with database.configuring(settings) as connection:
        connection.execute("DELETE FROM files")
        connection.executemany("INSERT INTO files VALUES (?, 'image', 0, 0, ?, ?)", files)
        connection.executemany(
            "INSERT OR REPLACE INTO fingerprints (recipe, content, hash) VALUES (?, ?, ?)",
            fingerprints,
        )
