"""The tables of labels and of truth that users bring."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import compress, count, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Numbers
from calib.core.media.kinds import KINDS, Kind
from calib.core.paths import PathLike, write_text
from calib.errors import BadInput, warn
from calib.io.csv_files import PATH_COLUMNS, to_csv
from calib.io.hash_encodings import SCIENTIFIC
from calib.io.paths import has_stray_bytes, resolve
from calib.io.problems import NOT_UTF8, NOTHING_IMPORTED, refuse_if_any, summarise
from calib.io.user_tables import UserTable
from calib.labelling.labels import OVERTURNED, Answer, Answers, Label, Source, pair_of, plain_name
from calib.search.protocols import Pair
from calib.store.catalog import Catalog
from calib.store.file_table import File, FileTable
from calib.store.label_store import StoredLabels
from calib.text.commands import command
from calib.text.progress import progress

_LABEL_COLUMNS = {
    "a": ("patha", "filea", "imagea", "path1", "file1", "image1", "left"),
    "b": ("pathb", "fileb", "imageb", "path2", "file2", "image2", "right"),
    "label": ("same", "duplicate", "isduplicate", "match"),
}
# A spreadsheet saves TRUE and FALSE in its own language.
_TRUE = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "falsch", "faux", "falso", "onwaar")
_LABELS = (
    {label.value: label for label in Label}
    | dict.fromkeys(("yes", "y", "t", "1", "duplicate", *_TRUE), Label.SAME)
    | dict.fromkeys(("no", "n", "f", "0", "not duplicate", *_FALSE), Label.DIFFERENT)
    | {"similar shot": Label.SIMILAR, "not sure": Label.UNSURE}
)
_LABEL_EXTRAS = ("source", "by", "seed", "secondlook")
_LOOKED_TWICE = {"yes", "y", "1", OVERTURNED, *_TRUE}
_LOOKED_ONCE = {"", "no", "n", "0", *_FALSE}
# Taken as names, these would make one group of all the files that have none.
_NO_GROUP = {"", "-", "–", "—", "?", "-1", "na", "n/a", "#n/a", "nan", "none", "null"}
_SPOILED = re.compile(rf"{SCIENTIFIC.pattern}|#(ref!|value!|name\?|num!|div/0!)")
# Each of those has one of these two signs, or a character that could be normalised to one.
_MAY_BE_SPOILED = re.compile(r"[+#\x80-\U0010ffff]")


class LabelTable(NamedTuple):
    """The answers of a table, and the seed of the library that exported it, if the table says."""

    answers: dict[Pair, Answer]
    seed: int | None


class TruthRows(NamedTuple):
    """The rows of a `path,group` table, by column: their `numbers`, and their cells."""

    numbers: Sequence[int]
    paths: list[str]
    groups: list[str]

    @classmethod
    def read(cls, given: UserTable) -> "TruthRows":
        numbers = array("q")
        paths: list[str] = []
        groups: list[str] = []
        for block in given.blocks({"path": PATH_COLUMNS, "group": ("groupid", "cluster")}):
            numbers.extend(block.numbers)
            paths += block.columns[0]
            groups += block.columns[1]
        return cls(numbers, paths, groups)

    def take(self, places: Sequence[int]) -> "TruthRows":
        """Keep the rows at these places."""
        return TruthRows(
            numbers=[self.numbers[place] for place in places],
            paths=[self.paths[place] for place in places],
            groups=[self.groups[place] for place in places],
        )


class _Groups(NamedTuple):
    """The groups that a table gives a library's files.

    Most rows need no check. Such a group is `text[start:end]`, with the `spans` at the file's first
    row in the catalog. The rest are `checked`, by content.
    """

    files: FileTable
    text: str
    spans: Numbers
    checked: dict[bytes | None, str]

    def of(self, content: bytes | None) -> str | None:
        """Return a content's group, if it has one."""
        if content is None or content in self.checked:
            return self.checked.get(content)
        start, end = self.spans[self.files.rows_of(content)[0]]
        group = _normalised(self.text[start:end])
        return None if group in _NO_GROUP else group


class _LabelRow(NamedTuple):
    """The number and the cells of one row of an `a,b,label` table."""

    number: int
    a: str
    b: str
    label: str
    source: str
    by: str
    seed: str
    second_look: str


def import_labels(given: UserTable, catalog: Catalog, by: str | None = None) -> LabelTable:
    """Add a table's labels to the store. `by` is the author of the rows that name nobody."""
    table = given.file
    read = read_labels(given, catalog)
    stored = StoredLabels(catalog.database)
    held = stored.answers()
    new = {
        pair: answer._replace(by=answer.by or plain_name(by or ""))
        for pair, answer in read.answers.items()
        if _adds_to(held.get(pair), answer)
    }
    stored.add(new)
    changes = [
        f"{' and '.join(catalog.names(pair))} from {held[pair].label} to {answer.label}"
        for pair, answer in new.items()
        if pair in held and held[pair].label is not answer.label
    ]
    if changes:
        warn(
            f"{table} changed {len(changes):,} of the labels that the library already had: "
            f"{summarise(changes)}. {command('labels disagreements')} lists them, and "
            f"{command('label', recheck=True)} asks about them again."
        )
    return read


def _adds_to(held: Answer | None, imported: Answer) -> bool:
    """Say whether an imported answer has another label, or tells of a new second look."""
    if held is None or held.label is not imported.label:
        return True
    return imported.confirmed > held.confirmed or imported.overturns > held.overturns


def export_labels(table: PathLike, catalog: Catalog) -> int:
    """Write the labels of the library's files as an `a,b,label` table, and return their number."""
    labels = StoredLabels(catalog.database)
    stored = labels.answers()
    answers = catalog.among(stored)
    write_text(table, labels_csv(answers, catalog, catalog.database.settings().seed))
    if absent := len(stored) - len(answers):
        store = catalog.database.path
        warn(f"{absent:,} labels are about files that are gone; they stay in {store}.")
    if waiting := len(labels.waiting()):
        warn(f"{waiting:,} answers on sheets do not count yet, and were left out.")
    return len(answers)


def read_labels(given: UserTable, catalog: Catalog) -> LabelTable:
    """Read an `a,b,label` table. Rows with no label yet are passed over."""
    table = given.file
    read = given.rows(_LABEL_COLUMNS, optional=_LABEL_EXTRAS)
    all_rows = [_LabelRow(number, *cells) for number, cells in read]
    rows = [row for row in all_rows if row.label]
    by_path = {file.path: file for file in catalog.files}
    cells = {cell for row in rows for cell in (row.a, row.b)}
    paths = resolve(cells, table=table, root=catalog.settings.root, paths=by_path)
    files = {cell: by_path[path] for cell, path in paths.items()}

    answers: dict[Pair, Answer] = {}
    first_rows: dict[Pair, int] = {}
    problems: list[str] = []
    for row in rows:
        problems += _problems_of(row, files)
        label = _label_in(row.label)
        a, b = files.get(row.a), files.get(row.b)
        if not (label and a and a.content and b and b.content):
            continue
        if a.kind != b.kind:
            problems.append(f"row {row.number}: a picture and a video are never compared")
            continue
        pair = pair_of(a.content, b.content)
        first_rows.setdefault(pair, row.number)
        if answers.setdefault(pair, _answer_of(row, label)).label is not label:
            problems.append(f"rows {first_rows[pair]} and {row.number} disagree about one pair")
    refuse_if_any(table, problems, NOTHING_IMPORTED)
    if not answers:
        raise BadInput(f"{table} holds no labels. Add an `a,b,label` row for each pair.")
    if blank := [f"row {row.number}" for row in all_rows if not row.label]:
        warn(f"{table}: passed over rows with no label ({summarise(blank)}).")
    seeds = (int(row.seed) for row in rows if re.fullmatch("[0-9]{1,18}", row.seed))
    return LabelTable(answers, next(seeds, None))


def _problems_of(row: _LabelRow, files: Mapping[str, File]) -> Iterator[str]:
    """Say what is wrong with a row's cells. `files` has the file that each known path names."""
    for cell in (row.a, row.b):
        if cell not in files:
            yield _unknown_path(row.number, cell)
        elif files[cell].content is None:
            yield f"row {row.number}: {cell!r} was not read ({files[cell].reason})"
    if has_stray_bytes(row.by):
        yield f"row {row.number}: the name {row.by!r} {NOT_UTF8}"
    if _normalised(row.second_look) not in _LOOKED_TWICE | _LOOKED_ONCE:
        yield f"row {row.number}: the second look {row.second_look!r} is not yes or {OVERTURNED}"
    if _label_in(row.label) is None:
        yield f"row {row.number}: {row.label!r} is not one of {', '.join(Label)}"


def _label_in(text: str) -> Label | None:
    return _LABELS.get(_normalised(text).removesuffix("."))


def _answer_of(row: _LabelRow, label: Label) -> Answer:
    second_look = _normalised(row.second_look)
    is_constructed = row.source.lower() == Source.CONSTRUCTION
    return Answer(
        label,
        Source.CONSTRUCTION if is_constructed else Source.IMPORT,
        plain_name(row.by),
        confirmed=second_look in _LOOKED_TWICE,
        overturns=second_look == OVERTURNED and label is Label.SAME,
    )


def labels_csv(answers: Answers, catalog: Catalog, seed: int | None = None) -> str:
    """Return the `a,b,label` table, with each further column that has something to tell."""
    is_needed = {
        "source": any(answer.source is Source.CONSTRUCTION for answer in answers.values()),
        "by": any(answer.by for answer in answers.values()),
        "seed": bool(seed),
        "second_look": any(answer.confirmed for answer in answers.values()),
    }
    further = [column for column, needed in is_needed.items() if needed]
    rows = []
    for pair, answer in answers.items():
        cells = {
            "source": answer.source,
            "by": answer.by,
            "seed": seed,
            "second_look": answer.second_look,
        }
        rows.append((*catalog.names(pair), answer.label, *(cells[column] for column in further)))
    return to_csv(["a", "b", "label", *further], rows)


def read_truth(given: UserTable, catalog: Catalog) -> Callable[[str, str], bool]:
    """Make an oracle of a `path,group` table. A file with no group is a duplicate of nothing."""
    with progress(f"Reading {given.file.name}"):
        groups, covered = _read_groups(given, catalog)

    def same(a: str, b: str) -> bool:
        files = [catalog.file_at(path) for path in (a, b)]
        for path, file in zip((a, b), files, strict=True):
            if file.path != path:
                raise KeyError(path)
        if files[0].kind not in covered:
            raise BadInput(
                f"{given.file} lists no {files[0].kind} files, so it cannot answer for {a}. Add "
                "them."
            )
        first, second = (groups.of(file.content) for file in files)
        return first is not None and first == second

    return same


def groups_by_content(
    table: Path, rows: TruthRows, contents: Sequence[bytes | None]
) -> dict[bytes | None, str]:
    """Return the group of each content that has one. `contents` has that of each row, if known."""
    groups: dict[bytes | None, str] = {}
    problems = []
    clashes = []
    for row, content, text in zip(rows.numbers, contents, rows.groups, strict=True):
        group = _normalised(text)
        if content and not group.isalnum() and _SPOILED.fullmatch(group):
            problems.append(f"row {row}: a spreadsheet has turned the group into {text}")
        elif content and group not in _NO_GROUP and groups.setdefault(content, group) != group:
            clashes.append((content, row))
    if clashes:
        first_rows: dict[bytes | None, int] = {}
        for content, row, text in zip(contents, rows.numbers, rows.groups, strict=True):
            if groups.get(content) == _normalised(text):
                first_rows.setdefault(content, row)
        problems += [
            f"rows {first_rows[content]} and {row} put one file in two groups"
            for content, row in clashes
        ]
    remedy = "Give each file, and its byte-identical copies, one group, as text."
    refuse_if_any(table, problems, remedy)
    return groups


def _read_groups(given: UserTable, catalog: Catalog) -> tuple[_Groups, list[Kind]]:
    """Return the groups of the library's files, and the kinds of file that the table lists."""
    table = given.file
    rows = TruthRows.read(given)
    places = _catalog_rows(rows.paths, table, catalog)
    unknown = [
        _unknown_path(rows.numbers[n], rows.paths[n]) for n in np.flatnonzero(places < 0).tolist()
    ]
    groups = _groups_of_files(table, rows, places=places, files=catalog.files)
    if not any(rows.groups) and not unknown:
        raise BadInput(f"{table} holds no groups. Add a `path,group` row for each file.")

    covered, unlisted = _coverage(catalog.files, places[places >= 0])
    if unlisted:
        # An unknown path may be the misspelling of an unlisted file.
        remedy = "Paths are absolute, or relative to the table or to the scanned folder."
        refuse_if_any(table, unknown, remedy)
        warn(f"{table} leaves out {unlisted:,} of the files; they count as unique.")
    elif unknown:
        warn(f"{table} covers the library and more: {summarise(unknown)}.")
    return groups, covered


def _groups_of_files(table: Path, rows: TruthRows, *, places: Numbers, files: FileTable) -> _Groups:
    """Check the rows' groups. `places` has the place of each row's file in `files`, or -1."""
    first_rows = np.append(files.first_rows, -1)[places]
    is_known = first_rows >= 0
    is_only_row = np.bincount(first_rows + 1)[first_rows + 1] == 1
    is_plain = is_known & is_only_row
    text = "".join(rows.groups)
    lengths = np.fromiter(map(len, rows.groups), np.int64, places.size)
    ends = lengths.cumsum()
    marks = np.fromiter((mark.start() for mark in _MAY_BE_SPOILED.finditer(text)), np.int64)
    is_plain[ends.searchsorted(marks, side="right")] = False
    spans = np.zeros((len(files), 2), np.int64)
    spans[first_rows[is_plain]] = np.column_stack([ends - lengths, ends])[is_plain]
    to_check = np.flatnonzero(is_known & ~is_plain)
    contents = files.contents[first_rows[to_check]].tolist()
    checked = groups_by_content(table, rows.take(to_check.tolist()), contents)
    return _Groups(files, text, spans, checked)


def _coverage(files: FileTable, listed_rows: Numbers) -> tuple[list[Kind], int]:
    """Return the kinds that a table is about, and how many items of those kinds it leaves out."""
    listed = np.bincount(listed_rows, minlength=len(files)) > 0
    covered = [kind for kind in KINDS if (listed & files.of_kind(kind)).any()] or list(KINDS)
    for copies in files.identical.values():
        listed[copies] = listed[copies].any()
    lacking = ~listed & np.any([files.of_kind(kind) for kind in covered], axis=0)
    return covered, int(lacking[files.item_rows].sum())


def _catalog_rows(cells: list[str], table: Path, catalog: Catalog) -> Numbers:
    """Return the row of each cell's file in the catalog, or -1."""
    root = catalog.settings.root
    # In the library's folder, a cell that is one of its paths has no other reading.
    is_beside = table.parent.resolve() == root
    places = catalog.files.rows_at(cells) if is_beside else np.full(len(cells), -1)
    if (places >= 0).all():
        return places
    rows = dict(zip(catalog.files.paths.tolist(), count(), strict=False))
    others = list(compress(cells, (places < 0).tolist()))
    paths = resolve(others, table=table, root=root, paths=rows)
    places[places < 0] = list(map(rows.get, map(paths.get, others), repeat(-1)))
    return places


def read_accepted(given: UserTable, root: Path, paths: Collection[str]) -> set[frozenset[str]]:
    """Read the pairs of an `a,b` table whose files are among the `paths`."""
    columns = {"a": (*_LABEL_COLUMNS["a"], "query"), "b": _LABEL_COLUMNS["b"]}
    rows = [cells for _, cells in given.rows(columns, last_resort={"b": ["path"]})]
    written = {cell for cells in rows for cell in cells}
    found = resolve(written, table=given.file, root=root, paths=paths)
    pairs = [frozenset((found[a], found[b])) for a, b in rows if a in found and b in found]
    if stale := len(rows) - len(pairs):
        warn(f"{stale:,} of the pairs in {given.file} name a file that is not here.")
    return set(pairs)


def _unknown_path(row: int, cell: str) -> str:
    if not cell:
        return f"row {row} lacks a path"
    return f"row {row}: {cell!r} {NOT_UTF8 if has_stray_bytes(cell) else 'is not in the library'}"


def _normalised(text: str) -> str:
    """Remove what typing or a spreadsheet varies: case, width, spacing, and 1.00 or 1E+00."""
    if text.isascii() and text.isalnum():
        return text.lower()
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if number := SCIENTIFIC.fullmatch(folded):
        _, decimals, exponent = number.groups()
        if int(exponent) <= max(len(decimals), 2):  # beyond this, digits may have been dropped
            folded = f"{Decimal(folded.replace(',', '.')).normalize():f}"
    return re.sub(r"^(-?[0-9]+)[.,]00?$", r"\1", folded)
