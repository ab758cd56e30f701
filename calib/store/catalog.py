"""The store's files and fingerprints, as read at one moment."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import comb
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from calib.core.between import BOTH, FIRST, SECOND, Between
from calib.core.byte_strings import ByteStrings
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

# Most imported files have no facts, and a million of them can share that.
_shared_facts = lru_cache(Facts)


class _ByContent(Mapping[bytes, Value]):
    """Maps each content to a value, which is worked out from its files' rows on request."""

    def __init__(self, files: FileTable, value: Callable[[list[int]], Value]) -> None:
        self._files, self._value = files, value

    def __getitem__(self, content: bytes) -> Value:
        if content and (rows := self._files.rows_of(content)):
            return self._value(rows)
        raise KeyError(content)

    def __contains__(self, content: object) -> bool:
        return isinstance(content, bytes) and bool(self._files.rows_of(content))

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._files.contents[self._files.content_rows])

    def __len__(self) -> int:
        return self._files.content_rows.size


class _Items(_ByContent[bytes]):
    """Maps each content that has a hash to that hash."""

    def __init__(self, files: FileTable) -> None:
        super().__init__(files, lambda rows: files.hashes[rows[0]])

    def __getitem__(self, content: bytes) -> bytes:
        value = super().__getitem__(content)
        if not value:
            raise KeyError(content)
        return value

    def __contains__(self, content: Any) -> bool:
        return self.get(content) is not None

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._files.of_items(self._files.contents))

    def __len__(self) -> int:
        return self._files.item_rows.size

    def values(self) -> Any:
        return self._files.of_items(self._files.hashes)

    def items(self) -> Any:
        return list(zip(self, self.values(), strict=True))


@dataclass(frozen=True, eq=False)
class Catalog:
    """The library's files at one moment.

    A content is the SHA-256 that byte-identical files share. An item is a content that has a hash.
    A catalog may be limited to the pairs `between` two folders.
    """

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
        """Return the catalog of the files that have these contents."""
        files = self.files.where(content in contents for content in self.files.contents)
        return replace(self, files=files)

    def limited(self, between: Between) -> "Catalog":
        """Return the catalog of the files under two folders, limited to the pairs between them."""
        files = self.files.where(map(between.side, self.files.paths))
        return replace(self, files=files, between=between)

    @cached_property
    def sides(self) -> Mapping[bytes, int]:
        """The folders that each content lies under: FIRST, SECOND or BOTH. It needs a limit."""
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
        """The number of pairs of its items, within any limit."""
        pairs = comb(len(self.items), 2)
        if not self.between:
            return pairs
        on_side = Counter(self.sides[content] for content in self.items)
        return pairs - comb(on_side[FIRST], 2) - comb(on_side[SECOND], 2)

    def scoped(self, name: str) -> str:
        """Return the store's name for a sample or a fit of these pairs, which shows any limit."""
        return f"{name} {self.between.key}" if self.between else name

    def to_label(self) -> "Catalog":
        """Return the catalog without the files that were left out of labelling.

        It is the same object if there are none.
        """
        omitted = self.only(self.left_out).files if self.left_out else None
        if not omitted:
            return self
        files = self.files.where(content not in self.left_out for content in self.files.contents)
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
        """The kind that a command is about if it names none.

        That is pictures, unless only the videos can be calibrated, or there is nothing else.
        """
        kinds = self.kinds or [kind for kind in KINDS if self.of_kind(kind).paths] or KINDS
        return kinds[0]

    @cached_property
    def paths(self) -> Mapping[bytes, list[str]]:
        """The files of each content, sorted."""
        return _ByContent(self.files, lambda rows: [self.files.paths[row] for row in rows])

    @cached_property
    def items(self) -> Mapping[bytes, bytes]:
        """The hash of each content that has one."""
        return _Items(self.files)

    @cached_property
    def contents(self) -> ByteStrings[bytes]:
        """The content of each item, in the order in which items are numbered."""
        return self.files.of_items(self.files.contents)

    @cached_property
    def item_files(self) -> NDArray[np.int64]:
        """How many files each item has."""
        counts = np.ones(len(self.files), np.int64)
        sets = self.files.identical.values()
        counts[[rows[0] for rows in sets]] = list(map(len, sets))
        return counts[self.files.item_rows]

    @cached_property
    def oldest(self) -> Mapping[bytes, File]:
        """The oldest file of each content, which gives the content its date."""
        files = self.files
        dates = files.numbers["mtime_ns"]
        return _ByContent(files, lambda rows: files[min(reversed(rows), key=dates.item)])

    @cached_property
    def copies(self) -> list[list[str]]:
        """The paths of each set of byte-identical files."""
        return [self.files.paths[rows].tolist() for rows in self.files.identical.values()]

    @property
    def flat_copies(self) -> list[int]:
        """The size of each set of byte-identical files that has no hash."""
        return [
            len(rows) for last, rows in self.files.identical.items() if not self.files.hashes[last]
        ]

    @property
    def summary(self) -> str:
        return count_files(self.database).summary

    @cached_property
    def pending(self) -> int:
        """The number of files that an interrupted scan has not reached."""
        return int(self.files.with_status("pending").sum())

    def name(self, content: bytes) -> str:
        """Return the first path of a content."""
        return self.paths[content][0]

    def files_of(self, content: bytes) -> list[File]:
        """Return the files of a content that it has."""
        if rows := self.files.rows_of(content):
            return [self.files[row] for row in rows]
        raise KeyError(content)

    def paths_of_items(self, chosen: NDArray[np.bool_]) -> list[str]:
        """List the paths of the chosen items' files, one item after another."""
        files = self.files
        rows = np.flatnonzero(np.isin(files.first_rows, files.item_rows[chosen]))
        by_item = rows[files.first_rows[rows].argsort(kind="stable")]
        paths: list[str] = files.paths[by_item].tolist()
        return paths

    def file_at(self, path: str) -> File:
        """Return the file at a path. For an unknown path it is a neighbour in their order."""
        return self.files[min(bisect_left(self.files.paths, path), len(self.files) - 1)]

    def compares(self, path: str) -> bool:
        """Whether it has a file at `path`, and has read it."""
        place = bisect_left(self.files.paths, path)
        return any(file.path == path and file.content for file in self.files[place : place + 1])

    def count_under(self, folder: str) -> int:
        """Count the files under a folder, whose name ends in a slash."""
        start = bisect_left(self.files.paths, folder)
        end = bisect_left(self.files.paths, folder[:-1] + "0")  # 0 sorts just after /
        return end - start

    def names(self, contents: Iterable[bytes]) -> list[str]:
        return sorted(map(self.name, contents))

    def facts(self, file: File) -> Facts:
        """Return a file's size, dimensions and length, as they were scanned.

        Where the store lacks the dimensions, they are read from the file.
        """
        if file.width is None:
            return read_facts(self.settings.root / file.path)._replace(seconds=file.seconds)
        return stored_facts(file)

    def media_kind(self, file: File) -> Kind:
        """Return what a file is on disk.

        That can differ from its `kind`: an imported video with one hash is compared as a picture
        is.
        """
        kinds = [file.kind, kind_by_name(file.path)] if self.settings.imported else [file.kind]
        return "video" if "video" in kinds or file.seconds is not None else "image"

    def among(self, answers: Answers) -> dict[Pair, Answer]:
        """Keep the answers about pairs whose files are both here, and within any limit."""
        return {
            (a, b): answer
            for (a, b), answer in answers.items()
            if a in self.paths and b in self.paths and self.is_about(a, b)
        }

    @cached_property
    def _by_kind(self) -> dict[Kind, "Catalog"]:
        def narrowed(kind: Kind) -> "Catalog":
            omitted = [file for file in self.omitted if file.kind == kind]
            return replace(self, files=self.files.where(self.files.of_kind(kind)), omitted=omitted)

        return {kind: narrowed(kind) for kind in KINDS}


def stored_facts(file: File) -> Facts:
    """Return what the store knows of a file. Without dimensions, its size is unknown too."""
    size = None if file.width is None else file.size
    return _shared_facts(size, file.width, file.height, file.seconds)


def read_catalog(database: Database, trying: Recipe | None = None) -> Catalog:
    """Read the library's files. With `trying`, read them as if that recipe were current."""
    with database.reading() as connection:
        settings = read_settings(connection)
        signatures = read_signatures(connection)
        if trying:
            option: dict[str, Any] = {RECIPE_OPTIONS[trying.kind]: trying.name}
            settings = replace(settings, **option)
        files = read_files(database, connection, settings, cached=not trying)
        files = with_long_fingerprints(files, connection, settings)
        left_out = dict(connection.execute("SELECT content, condition FROM left_out").fetchall())

    return Catalog(
        database=database, settings=settings, files=files, signatures=signatures, left_out=left_out
    )
