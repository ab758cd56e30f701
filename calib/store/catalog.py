"""The store's files and fingerprints, as read at one moment."""

import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import starmap
from math import comb
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from calib.labelling.labels import Answer, Answers
from calib.media.facts import Facts, read_facts
from calib.media.kinds import KINDS, RECIPE_OPTIONS, Kind, kind_by_name
from calib.recipes.recipe import Recipe
from calib.recipes.registry import recipe_named
from calib.search.protocols import Pair
from calib.store.database import Database, Settings, read_settings, read_signatures
from calib.store.file_counts import count_files
from calib.store.schema import WITH_FINGERPRINTS
from calib.store.selection import BOTH, FIRST, SECOND, Between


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

    database: Database
    settings: Settings
    files: Sequence[File]
    signatures: Mapping[str, str]  # by recipe
    # Contents that could not be shown, with their files' condition.
    left_out: Mapping[bytes, str] = field(default_factory=dict)
    omitted: Sequence[File] = ()  # their files, once `to_label` has taken them out
    between: Between | None = None  # it then has only the files under those two folders
    fetch: Callable[[str, bytes | None], Path] | None = None  # for files that are elsewhere

    @cached_property
    def recipes(self) -> dict[Kind, Recipe]:
        return {kind: recipe_named(name, kind) for kind, name in self.settings.recipes.items()}

    def of_kind(self, kind: Kind) -> "Catalog":
        return self._by_kind[kind]

    def only(self, contents: Container[bytes]) -> "Catalog":
        return replace(self, files=[file for file in self.files if file.content in contents])

    def limited(self, between: Between) -> "Catalog":
        files = [file for file in self.files if between.side(file.path)]
        return replace(self, files=files, between=between)

    @cached_property
    def sides(self) -> Mapping[bytes, int]:
        """Of each content, if it is limited."""
        sides = defaultdict[bytes, int](int)
        for file in self.files:
            if self.between and file.content:
                sides[file.content] |= self.between.side(file.path)
        return sides

    def is_about(self, a: bytes, b: bytes) -> bool:
        """Whether a pair of its contents is within its limit."""
        return not self.between or self.sides[a] | self.sides[b] == BOTH

    @cached_property
    def pairs(self) -> int:
        """Of its items."""
        within = Counter(self.sides[own] for own in self.items) if self.between else Counter[int]()
        return comb(len(self.items), 2) - comb(within[FIRST], 2) - comb(within[SECOND], 2)

    def scoped(self, name: str) -> str:
        """What the store calls a sample or a fit of these pairs. Each limit has its own."""
        return f"{name} {self.between.key}" if self.between else name

    def to_label(self) -> "Catalog":
        """Without the files that were left out of labelling. It is itself if there are none."""
        if not (self.left_out and (omitted := self.only(self.left_out).files)):
            return self
        files = [file for file in self.files if file.content not in self.left_out]
        return replace(self, files=files, omitted=omitted)

    @property
    def kinds(self) -> list[Kind]:
        """The kinds of which it has enough different files to calibrate."""
        return [kind for kind in KINDS if self.of_kind(kind).pairs]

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

    @cached_property
    def contents(self) -> list[bytes]:
        """By the number of the item."""
        return list(self.items)

    @property
    def item_files(self) -> list[int]:
        """How many files each item has."""
        counts = Counter(file.content for file in self.files if file.hash)
        return list(counts.values())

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
        sets = Counter(file.content for file in self.files if file.content and not file.hash)
        return [size for size in sets.values() if size > 1]

    @property
    def summary(self) -> str:
        return count_files(self.database).summary

    @cached_property
    def pending(self) -> int:
        """The files that an interrupted scan has not reached."""
        return sum(file.status == "pending" for file in self.files)

    def name(self, content: bytes) -> str:
        return self.paths[content][0]

    def files_of(self, content: bytes) -> list[File]:
        return list(map(self.file_at, self.paths[content]))

    def file_at(self, path: str) -> File:
        return self.files[bisect_left(self.files, path, key=attrgetter("path"))]

    def compares(self, path: str) -> bool:
        """Whether it has a file at `path`, and has read it."""
        place = bisect_left(self.files, path, key=attrgetter("path"))
        return any(file.path == path and file.content for file in self.files[place : place + 1])

    def names(self, contents: Iterable[bytes]) -> list[str]:
        return sorted(map(self.name, contents))

    def facts(self, file: File) -> Facts:
        """As they were scanned. Where the store lacks the dimensions, as the file has them now."""
        if file.width is None:
            return read_facts(self.settings.root / file.path)._replace(seconds=file.seconds)
        return Facts(file.size, file.width, file.height, file.seconds)

    def media_kind(self, file: File) -> Kind:
        """What it is on disk. An imported video with one hash is compared as a picture is."""
        kinds = file.kind, self.settings.imported and kind_by_name(file.path)
        return "video" if "video" in kinds or file.seconds is not None else "image"

    def among(self, answers: Answers) -> dict[Pair, Answer]:
        """The answers about pairs whose files are both here, and within its limit."""
        here, about = self.paths, self.is_about
        return {p: own for p, own in answers.items() if p[0] in here and p[1] in here and about(*p)}

    @cached_property
    def _by_kind(self) -> dict[Kind, "Catalog"]:
        def own(files: Sequence[File], kind: Kind) -> list[File]:
            return [file for file in files if file.kind == kind]

        return {
            kind: replace(self, files=own(self.files, kind), omitted=own(self.omitted, kind))
            for kind in KINDS
        }


def read_catalog(database: Database, trying: Recipe | None = None) -> Catalog:
    """With `trying`, as if that recipe were the current one of its kind."""
    with database.reading() as connection:
        settings, signatures = read_settings(connection), read_signatures(connection)
        if trying:
            option: dict[str, Any] = {RECIPE_OPTIONS[trying.kind]: trying.name}
            settings = replace(settings, **option)
        rows = connection.execute(
            "SELECT path, kind, reason, files.content, hash, damage, fingerprints.content IS NOT "
            f"NULL, mtime_ns, seconds, size, width, height, ctime_ns FROM {WITH_FINGERPRINTS}",
            (settings.recipe, settings.video_recipe),
        )
        files = list(starmap(_file, rows))
        left_out = dict(connection.execute("SELECT content, condition FROM left_out").fetchall())
    files.sort(key=attrgetter("path"))
    return Catalog(database, settings, files, signatures, left_out)


_KINDS = {kind: kind for kind in KINDS}  # so that files share two strings


def _file(
    path: bytes,
    kind: Kind,
    reason: str | None,
    content: bytes | None,
    value: bytes | None,
    damage: str | None,
    fingerprinted: bool,
    *rest: Any,
) -> File:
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
    kind = _KINDS[kind]
    return File(os.fsdecode(path), kind, status, reason, content, value, *rest)
