"""The store's files and fingerprints, as read at one moment."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import comb
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from calib.core.between import BOTH, FIRST, SECOND, Between
from calib.core.media.facts import Facts, read_facts
from calib.core.media.kinds import KINDS, RECIPE_OPTIONS, Kind, kind_by_name
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import recipe_named
from calib.labelling.labels import Answer, Answers
from calib.search.protocols import Pair
from calib.store.database import Database, Settings, read_settings, read_signatures
from calib.store.file_counts import count_files
from calib.store.file_table import File, FileTable
from calib.store.stored_files import read_files, with_long_fingerprints

Value = TypeVar("Value")


class _ByContent(Mapping[bytes, Value]):
    """Works each value out from the rows of that content's files, when it is asked for."""

    def __init__(self, files: FileTable, value: Callable[[list[int]], Value]) -> None:
        self._files, self._value = files, value

    def __getitem__(self, content: bytes) -> Value:
        return self._value(self._files.rows_of(content))

    def __contains__(self, content: object) -> bool:
        return content in self._files.last_rows

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._files.last_rows)

    def __len__(self) -> int:
        return len(self._files.last_rows)


class _Items(_ByContent[bytes]):
    """Only the contents that have a hash, with that."""

    def __init__(self, files: FileTable) -> None:
        super().__init__(files, lambda rows: files.hashes[rows[0]])

    def __getitem__(self, content: bytes) -> bytes:
        if not (value := super().__getitem__(content)):
            raise KeyError(content)
        return value

    def __contains__(self, content: Any) -> bool:
        return self.get(content) is not None

    def __iter__(self) -> Iterator[bytes]:
        contents: list[bytes] = self._files.contents[self._files.item_rows].tolist()
        return iter(contents)

    def __len__(self) -> int:
        return self._files.item_rows.size

    def values(self) -> Any:
        return self._files.hashes[self._files.item_rows].tolist()


@dataclass(frozen=True, eq=False)
class Catalog:
    """The library at one moment. Its items are the distinct contents that have a hash."""

    database: Database
    settings: Settings
    files: FileTable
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
        return replace(self, files=self.files.where(own in contents for own in self.files.contents))

    def limited(self, between: Between) -> "Catalog":
        files = self.files.where(map(between.side, self.files.paths))
        return replace(self, files=files, between=between)

    @cached_property
    def sides(self) -> Mapping[bytes, int]:
        """Of each content, if it is limited."""
        sides = defaultdict[bytes, int](int)
        if self.between:
            read = self.files.where(self.files.numbers["read"])
            for path, content in zip(read.paths, read.contents, strict=True):
                sides[content] |= self.between.side(path)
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
        files = self.files.where(own not in self.left_out for own in self.files.contents)
        return replace(self, files=files, omitted=omitted)

    @property
    def kinds(self) -> list[Kind]:
        """The kinds of which it has enough different files to calibrate."""
        return [kind for kind in KINDS if self.of_kind(kind).pairs]

    def has_kind(self, kind: Kind) -> bool:
        """Whether it has any file of that kind that something could match."""
        files = self.files
        return bool((files.of_kind(kind) & ~files.with_status("skipped")).any())

    @property
    def default_kind(self) -> Kind:
        """Pictures, unless only the videos can be calibrated, or there is nothing else."""
        return (self.kinds or [kind for kind in KINDS if self.of_kind(kind).paths] or KINDS)[0]

    @cached_property
    def paths(self) -> Mapping[bytes, list[str]]:
        """The files of each content, sorted."""
        return _ByContent(self.files, lambda rows: [self.files.paths[row] for row in rows])

    @cached_property
    def items(self) -> Mapping[bytes, bytes]:
        return _Items(self.files)

    @cached_property
    def contents(self) -> list[bytes]:
        """By the number of the item."""
        return list(self.items)

    @cached_property
    def item_files(self) -> NDArray[np.int64]:
        """How many files each item has."""
        counts, sets = np.ones(len(self.files), np.int64), self.files.identical.values()
        counts[[rows[0] for rows in sets]] = list(map(len, sets))
        return counts[self.files.item_rows]

    @cached_property
    def oldest(self) -> Mapping[bytes, File]:
        """The file that dates each content."""
        files, dates = self.files, self.files.numbers["mtime_ns"]
        return _ByContent(files, lambda rows: files[min(reversed(rows), key=dates.item)])

    @cached_property
    def copies(self) -> list[list[str]]:
        return [self.files.paths[rows].tolist() for rows in self.files.identical.values()]

    @property
    def flat_copies(self) -> list[int]:
        """The size of each set of byte-identical files that has no hash."""
        return [
            len(own) for last, own in self.files.identical.items() if not self.files.hashes[last]
        ]

    @property
    def summary(self) -> str:
        return count_files(self.database).summary

    @cached_property
    def pending(self) -> int:
        """The files that an interrupted scan has not reached."""
        return int(self.files.with_status("pending").sum())

    def name(self, content: bytes) -> str:
        return self.paths[content][0]

    def files_of(self, content: bytes) -> list[File]:
        return [self.files[row] for row in self.files.rows_of(content)]

    def file_at(self, path: str) -> File:
        return self.files[min(bisect_left(self.files.paths, path), len(self.files) - 1)]

    def compares(self, path: str) -> bool:
        """Whether it has a file at `path`, and has read it."""
        place = bisect_left(self.files.paths, path)
        return any(file.path == path and file.content for file in self.files[place : place + 1])

    def count_under(self, folder: str) -> int:
        """`folder` ends in /, which sorts just before 0."""
        return bisect_left(self.files.paths, folder[:-1] + "0") - bisect_left(
            self.files.paths, folder
        )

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
        def own(kind: Kind) -> "Catalog":
            omitted = [file for file in self.omitted if file.kind == kind]
            return replace(self, files=self.files.where(self.files.of_kind(kind)), omitted=omitted)

        return {kind: own(kind) for kind in KINDS}


def read_catalog(database: Database, trying: Recipe | None = None) -> Catalog:
    """With `trying`, as if that recipe were the current one of its kind."""
    with database.reading() as connection:
        settings, signatures = read_settings(connection), read_signatures(connection)
        if trying:
            option: dict[str, Any] = {RECIPE_OPTIONS[trying.kind]: trying.name}
            settings = replace(settings, **option)
        files = read_files(database, connection, settings, cached=not trying)
        files = with_long_fingerprints(files, connection, settings)
        left_out = dict(connection.execute("SELECT content, condition FROM left_out").fetchall())

    return Catalog(database, settings, files, signatures, left_out)
