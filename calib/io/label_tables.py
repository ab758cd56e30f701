"""The tables of labels and of truth that users bring."""

import re
import unicodedata
from collections.abc import Callable, Collection
from decimal import Decimal
from itertools import compress, count, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Numbers
from calib.core.media.kinds import KINDS, Kind
from calib.core.paths import PathLike, write_text
from calib.errors import BadInput, warn
from calib.io.csv_files import NOT_UTF8, PATH_COLUMNS, refuse, summarise, to_csv
from calib.io.hash_encodings import SCIENTIFIC, UNCHANGED
from calib.io.paths import has_stray_bytes, resolve
from calib.io.user_tables import UserTable
from calib.labelling.labels import OVERTURNED, Answer, Answers, Label, Source, pair_of, plain_name
from calib.search.protocols import Pair
from calib.store.catalog import Catalog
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


class LabelTable(NamedTuple):
    """`seed` is that of the library that it was exported from, if the table says."""

    answers: dict[Pair, Answer]
    seed: int | None


def import_labels(given: UserTable, catalog: Catalog, by: str | None = None) -> LabelTable:
    """`by` is for the rows that name nobody."""
    table, read, stored = given.file, read_labels(given, catalog), StoredLabels(catalog.database)
    held = stored.answers()
    new = {
        pair: own._replace(by=own.by or plain_name(by or ""))
        for pair, own in read.answers.items()
        if _adds_to(held.get(pair), own)
    }
    stored.add(new)
    changes = [
        f"{' and '.join(catalog.names(pair))} from {held[pair].label} to {own.label}"
        for pair, own in new.items()
        if pair in held and held[pair].label is not own.label
    ]
    if changes:
        warn(
            f"{table} changed {len(changes):,} of the labels that the library already had: "
            f"{summarise(changes)}. {command('labels disagreements')} lists them, and "
            f"{command('label', recheck=True)} asks about them again."
        )
    return read


def _adds_to(held: Answer | None, imported: Answer) -> bool:
    """Whether it has another label, or tells of a second look that the store does not know."""
    if held is None or held.label is not imported.label:
        return True
    return imported.confirmed > held.confirmed or imported.overturns > held.overturns


def export_labels(table: PathLike, catalog: Catalog) -> int:
    answers = catalog.among(stored := StoredLabels(catalog.database).answers())
    write_text(table, labels_csv(answers, catalog, catalog.database.settings().seed))
    if absent := len(stored) - len(answers):
        store = catalog.database.path
        warn(f"{absent:,} labels are about files that are gone; they stay in {store}.")
    if waiting := len(StoredLabels(catalog.database).waiting()):
        warn(f"{waiting:,} answers on sheets do not count yet, and were left out.")
    return len(answers)


def read_labels(given: UserTable, catalog: Catalog) -> LabelTable:
    """An `a,b,label` table. Rows with no label yet are passed over."""
    table, rows = given.file, list(given.rows(_LABEL_COLUMNS, optional=_LABEL_EXTRAS))
    blank = [f"row {row}" for row, cells in rows if not cells[2]]
    rows = [(row, cells) for row, cells in rows if cells[2]]
    files = {file.path: file for file in catalog.files}
    cells = {cell for _, (a, b, *_rest) in rows for cell in (a, b)}
    paths = resolve(cells, table=table, root=catalog.settings.root, paths=files)

    answers: dict[Pair, Answer] = {}
    first_rows: dict[Pair, int] = {}
    problems = []
    for row, (a, b, text, source, by, _, second_look) in rows:
        contents = []
        for cell in (a, b):
            if cell not in paths:
                problems.append(_unknown(row, cell))
            elif (file := files[paths[cell]]).content is None:
                problems.append(f"row {row}: {cell!r} was not read ({file.reason})")
            else:
                contents.append(file.content)
        if has_stray_bytes(by):
            problems.append(f"row {row}: the name {by!r} {NOT_UTF8}")
        if (look := _plain(second_look)) not in _LOOKED_TWICE | _LOOKED_ONCE:
            problems.append(
                f"row {row}: the second look {second_look!r} is not yes or {OVERTURNED}"
            )
        if (label := _LABELS.get(_plain(text).removesuffix("."))) is None:
            problems.append(f"row {row}: {text!r} is not one of {', '.join(Label)}")
        elif len(contents) == 2 and files[paths[a]].kind != files[paths[b]].kind:
            problems.append(f"row {row}: a picture and a video are never compared")
        elif len(contents) == 2:
            pair = pair_of(*contents)
            constructed = source.lower() == Source.CONSTRUCTION
            answer = Answer(
                label,
                Source.CONSTRUCTION if constructed else Source.IMPORT,
                plain_name(by),
                confirmed=look in _LOOKED_TWICE,
                overturns=look == OVERTURNED and label is Label.SAME,
            )
            first_rows.setdefault(pair, row)
            if answers.setdefault(pair, answer).label is not label:
                problems.append(f"rows {first_rows[pair]} and {row} disagree about one pair")
    refuse(table, problems, UNCHANGED)
    if not answers:
        raise BadInput(f"{table} holds no labels. Add an `a,b,label` row for each pair.")
    if blank:
        warn(f"{table}: passed over rows with no label ({summarise(blank)}).")
    seeds = (cells[5] for _, cells in rows if re.fullmatch("[0-9]{1,18}", cells[5]))
    return LabelTable(answers, next(map(int, seeds), None))


def labels_csv(answers: Answers, catalog: Catalog, seed: int | None = None) -> str:
    """The `a,b,label` table, with each further column that has something to tell."""
    told = {
        "source": any(answer.source is Source.CONSTRUCTION for answer in answers.values()),
        "by": any(answer.by for answer in answers.values()),
        "seed": bool(seed),
        "second_look": any(answer.confirmed for answer in answers.values()),
    }
    rows = []
    for pair, answer in answers.items():
        extras = answer.source, answer.by, seed, answer.second_look
        rows.append((*catalog.names(pair), answer.label, *compress(extras, told.values())))
    return to_csv(["a", "b", "label", *compress(told, told.values())], rows)


def read_truth(given: UserTable, catalog: Catalog) -> Callable[[str, str], bool]:
    """A `path,group` table, as an oracle. A file with no group is a duplicate of nothing."""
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
        first, second = (groups.get(file.content) for file in files)
        return first is not None and first == second

    return same


def _read_groups(given: UserTable, catalog: Catalog) -> tuple[dict[bytes | None, str], list[Kind]]:
    """The group of each content that has one, and the kinds of file that the table is about."""
    table, files, rows, cells, texts = given.file, catalog.files, [], [], []
    for row, (cell, text) in given.rows({"path": PATH_COLUMNS, "group": ("groupid", "cluster")}):
        rows.append(row)
        cells.append(cell)
        texts.append(text)
    places = _places(cells, table, catalog)
    unknown = [_unknown(rows[n], cells[n]) for n in np.flatnonzero(places < 0).tolist()]
    contents = np.append(files.contents, None)[places].tolist()  # type: ignore[call-overload]

    groups: dict[bytes | None, str] = {}
    problems, clashes = [], []
    for row, place, content, text in zip(rows, places.tolist(), contents, texts, strict=True):
        group = _plain(text)
        if place >= 0 and not group.isalnum() and _SPOILED.fullmatch(group):
            problems.append(f"row {row}: a spreadsheet has turned the group into {text}")
        elif content and group not in _NO_GROUP and groups.setdefault(content, group) != group:
            clashes.append((content, row))
    if clashes:
        named = zip(contents, rows, map(_plain, texts), strict=True)
        first = dict(
            reversed([(own, row) for own, row, group in named if groups.get(own) == group])
        )
        problems += [
            f"rows {first[own]} and {row} put one file in two groups" for own, row in clashes
        ]
    refuse(table, problems, "Give each file, and its byte-identical copies, one group, as text.")
    if not any(texts) and not unknown:
        raise BadInput(f"{table} holds no groups. Add a `path,group` row for each file.")

    # A table may be about the pictures alone, or the videos.
    listed = np.bincount(places[places >= 0], minlength=len(files)) > 0
    covered = [kind for kind in KINDS if (listed & files.of_kind(kind)).any()] or list(KINDS)
    for copies in files.identical.values():
        listed[copies] = listed[copies].any()
    lacking = ~listed & np.any([files.of_kind(kind) for kind in covered], axis=0)
    if unlisted := int(lacking[files.item_rows].sum()):
        # An unknown path may be the misspelling of an unlisted file.
        remedy = "Paths are absolute, or relative to the table or to the scanned folder."
        refuse(table, unknown, remedy)
        warn(f"{table} leaves out {unlisted:,} of the files; they count as unique.")
    elif unknown:
        warn(f"{table} covers the library and more: {summarise(unknown)}.")
    return groups, covered


def _places(cells: list[str], table: Path, catalog: Catalog) -> Numbers:
    """The row of each cell's file in the catalog, or -1."""
    rows = dict(zip(catalog.files.paths.tolist(), count(), strict=False))
    paths = resolve(cells, table=table, root=catalog.settings.root, paths=rows)
    return np.fromiter(map(rows.get, map(paths.get, cells), repeat(-1)), np.int64, len(cells))


def read_accepted(given: UserTable, root: Path, paths: Collection[str]) -> set[frozenset[str]]:
    """The pairs of an `a,b` table whose files are among the `paths`."""
    columns = {"a": (*_LABEL_COLUMNS["a"], "query"), "b": _LABEL_COLUMNS["b"]}
    rows = list(given.rows(columns, last_resort={"b": ["path"]}))
    found = resolve(
        {cell for _, cells in rows for cell in cells}, table=given.file, root=root, paths=paths
    )
    pairs = [frozenset(found[cell] for cell in own) for _, own in rows if found.keys() >= set(own)]
    if stale := len(rows) - len(pairs):
        warn(f"{stale:,} of the pairs in {given.file} name a file that is not here.")
    return set(pairs)


def _unknown(row: int, cell: str) -> str:
    if not cell:
        return f"row {row} lacks a path"
    return f"row {row}: {cell!r} {NOT_UTF8 if has_stray_bytes(cell) else 'is not in the library'}"


def _plain(text: str) -> str:
    """Without what typing or a spreadsheet varies: case, width, spacing, and 1.00 or 1E+00."""
    if text.isascii() and text.isalnum():
        return text.lower()
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    # Beyond this, a spreadsheet may have dropped digits.
    if (number := SCIENTIFIC.fullmatch(folded)) and int(number[3]) <= max(len(number[2]), 2):
        folded = f"{Decimal(folded.replace(',', '.')).normalize():f}"
    return re.sub(r"^(-?[0-9]+)[.,]00?$", r"\1", folded)
