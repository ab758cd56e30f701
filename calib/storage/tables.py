"""The three tables that users bring: hashes, labels and truth."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path

from calib.calibration.labels import Answer, Label, Pair, Source, pair_of
from calib.errors import BadInput, RecipeMismatch, warn
from calib.fingerprints.recipes import Recipe, imported_recipe, recipe_named
from calib.media.walk import KINDS
from calib.storage.catalog import Catalog
from calib.storage.csv_files import read_rows, refuse, summarise, to_csv
from calib.storage.paths import has_stray_bytes, name_on_disk, resolve

MAX_HASH_BITS = 1024

_PATH = ("file", "filename", "filepath", "image", "imagepath", "fullpath")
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
# Taken as names, these would make one group of all the files that have none.
_NO_GROUP = ("", "-", "–", "—", "?", "-1", "na", "n/a", "#n/a", "nan", "none", "null")
_SCIENTIFIC = re.compile(r"([0-9])[.,]?([0-9]*)e\+([0-9]{1,3})", re.IGNORECASE)
_SHEET_ERROR = re.compile(r"#(ref!|value!|name\?|num!|div/0!)")
_NOT_UTF8 = 'is not UTF-8 (save the table as "CSV UTF-8")'
_UNCHANGED = "Nothing was imported; correct the table and try again."


def read_hashes(
    table: Path, recipe: str | None, root: Path
) -> tuple[Recipe, dict[str, bytes | None]]:
    """A `path,hash` table of hex hashes, about files under `root`. No hash maps to None."""
    spelled: dict[str, tuple[int, str]] = {}
    problems = []
    columns = {"path": _PATH, "hash": ("phash", "dhash", "ahash", "hex")}
    for row, (cell, text) in read_rows(table, columns):
        typed = posixpath.normpath(cell.replace("\\", "/"))
        path = name_on_disk(typed, root) if has_stray_bytes(typed) else typed
        # 'text and ="text" are how people stop a spreadsheet from making numbers of them.
        digits = text.lower().removeprefix("=").strip("'\"").removeprefix("0x")
        if not cell:
            problems.append(f"row {row} has no path")
        elif path is None:
            problems.append(f"row {row}: {cell!r} {_NOT_UTF8}")
        elif _SCIENTIFIC.fullmatch(text):
            problems.append(f"row {row}: a spreadsheet has turned the hash into the number {text}")
        elif not re.fullmatch("[0-9a-f]*", digits):
            problems.append(f"row {row}: {text!r} is not hexadecimal")
        elif spelled.setdefault(path, (row, digits))[1] != digits:
            problems.append(f"rows {spelled[path][0]} and {row} give {cell!r} different hashes")
    refuse(table, problems, f"In a spreadsheet, keep the hash column as text. {_UNCHANGED}")

    chosen = _recipe_of(table, [entry for entry in spelled.values() if entry[1]], recipe)
    size = -(-chosen.hex_digits // 2)
    hashes = {
        path: int(digits, 16).to_bytes(size) if digits else None
        for path, (_, digits) in spelled.items()
    }
    for path, value in hashes.items():
        if value and not chosen.could_make(value):
            raise RecipeMismatch(
                f"{table}, row {spelled[path][0]}: calib's {chosen.name} never gives this hash, so "
                "another program made it. Import the table without --recipe."
            )
    return chosen, hashes


def _recipe_of(table: Path, hashes: list[tuple[int, str]], name: str | None) -> Recipe:
    if not hashes:
        raise BadInput(f"{table} holds no hashes. Add a `path,hash` row for each picture.")
    lengths = Counter(len(digits) for _, digits in hashes)
    length = lengths.most_common(1)[0][0]
    if 17 <= length <= 20 and all(digits.isdigit() for _, digits in hashes):
        raise BadInput(f"The hashes in {table} look like decimal numbers. Write them in hex.")
    if len(lengths) > 1:
        odd = [f"row {row} has {len(digits)}" for row, digits in hashes if len(digits) != length]
        raise RecipeMismatch(
            f"Most hashes in {table} have {length} hex digits, but {summarise(odd)}. Hashes of two "
            "recipes cannot be compared: import each recipe from a table of its own, or restore "
            "any leading zeros that a spreadsheet dropped when it took a hash for a number."
        )
    if not 16 <= 4 * length <= MAX_HASH_BITS:
        raise BadInput(
            f"The hashes in {table} have {4 * length} bits, and calib takes 16 to {MAX_HASH_BITS}. "
            "Check that the `hash` column holds perceptual hashes."
        )
    recipe = imported_recipe(4 * length) if name is None else recipe_named(name)
    if recipe.hex_digits != length or (recipe.compute is None and recipe.bits != 4 * length):
        raise RecipeMismatch(
            f"The hashes in {table} have {length} hex digits, so they are not {recipe.name} "
            "hashes. Import the table without --recipe."
        )
    return recipe


def read_labels(table: Path, catalog: Catalog) -> dict[Pair, Answer]:
    """An `a,b,label` table. Rows with no label yet are passed over."""
    rows = list(read_rows(table, _LABEL_COLUMNS, optional=["source"]))
    blank = [f"row {row}" for row, cells in rows if not cells[2]]
    rows = [(row, cells) for row, cells in rows if cells[2]]
    files = {file.path: file for file in catalog.files}
    cells = {cell for _, (a, b, *_rest) in rows for cell in (a, b)}
    paths = resolve(cells, table=table, root=catalog.settings.root, paths=files)

    answers: dict[Pair, Answer] = {}
    first_rows: dict[Pair, int] = {}
    problems = []
    for row, (a, b, text, source) in rows:
        contents = []
        for cell in (a, b):
            if cell not in paths:
                problems.append(_unknown(row, cell))
            elif (file := files[paths[cell]]).content is None:
                problems.append(f"row {row}: {cell!r} was not read ({file.reason})")
            else:
                contents.append(file.content)
        if (label := _LABELS.get(_plain(text).removesuffix("."))) is None:
            problems.append(f"row {row}: {text!r} is not one of {', '.join(Label)}")
        elif len(contents) == 2 and files[paths[a]].kind != files[paths[b]].kind:
            problems.append(f"row {row}: a picture and a video are never compared")
        elif len(contents) == 2:
            pair = pair_of(*contents)
            constructed = source.lower() == Source.CONSTRUCTION
            answer = Answer(label, Source.CONSTRUCTION if constructed else Source.IMPORT)
            first_rows.setdefault(pair, row)
            if answers.setdefault(pair, answer).label is not label:
                problems.append(f"rows {first_rows[pair]} and {row} disagree about one pair")
    refuse(table, problems, _UNCHANGED)
    if not answers:
        raise BadInput(f"{table} holds no labels. Add an `a,b,label` row for each pair.")
    if blank:
        warn(f"{table}: passed over rows with no label ({summarise(blank)}).")
    return answers


def labels_csv(answers: Mapping[Pair, Answer], catalog: Catalog) -> str:
    """The `a,b,label` table, with a `source` column if any label is known by construction."""
    width = 3 + any(answer.source is Source.CONSTRUCTION for answer in answers.values())
    rows = ((*catalog.names(pair), *answer) for pair, answer in answers.items())
    return to_csv(["a", "b", "label", "source"][:width], (row[:width] for row in rows))


def read_truth(table: Path, catalog: Catalog) -> Callable[[str, str], bool]:
    """A `path,group` table, as an oracle. A file with no group is a duplicate of nothing."""
    rows = list(read_rows(table, {"path": _PATH, "group": ("groupid", "cluster")}))
    contents = {file.path: file.content for file in catalog.files}
    cells = {cell for _, (cell, _group) in rows}
    paths = resolve(cells, table=table, root=catalog.settings.root, paths=contents)

    groups: dict[bytes, tuple[int, str]] = {}
    unknown, problems = [], []
    for row, (cell, text) in rows:
        group = _plain(text)
        if cell not in paths:
            unknown.append(_unknown(row, cell))
        elif _SCIENTIFIC.fullmatch(group) or _SHEET_ERROR.fullmatch(group):
            problems.append(f"row {row}: a spreadsheet has turned the group into {text}")
        elif (content := contents[paths[cell]]) and group not in _NO_GROUP:
            first_row, first_group = groups.setdefault(content, (row, group))
            if first_group != group:
                problems.append(f"rows {first_row} and {row} put one file in two groups")
    refuse(table, problems, "Give each file, and its byte-identical copies, one group, as text.")
    if not any(text for _, (_cell, text) in rows) and not unknown:
        raise BadInput(f"{table} holds no groups. Add a `path,group` row for each file.")

    # A table may be about the pictures alone, or the videos.
    kinds = {file.path: file.kind for file in catalog.files}
    covered = {kinds[path] for path in paths.values()} or set(KINDS)
    unlisted = {item for kind in covered for item in catalog.of_kind(kind).items}
    unlisted -= {contents[path] for path in paths.values()}
    if unlisted:
        # An unknown path may be the misspelling of an unlisted file.
        remedy = "Paths are absolute, or relative to the table or to the scanned folder."
        refuse(table, unknown, remedy)
        warn(f"{table} leaves out {len(unlisted):,} of the files; they count as unique.")
    elif unknown:
        warn(f"{table} covers the library and more: {summarise(unknown)}.")

    def same(a: str, b: str) -> bool:
        if kinds[a] not in covered:
            raise BadInput(
                f"{table} lists no {kinds[a]} files, so it cannot answer for {a}. Add them."
            )
        first, second = (groups.get(contents[path] or b"") for path in (a, b))
        return first is not None and second is not None and first[1] == second[1]

    return same


def _unknown(row: int, cell: str) -> str:
    if not cell:
        return f"row {row} lacks a path"
    return f"row {row}: {cell!r} {_NOT_UTF8 if has_stray_bytes(cell) else 'is not in the library'}"


def _plain(text: str) -> str:
    """Without what typing or a spreadsheet varies: case, width, spacing, and 1.00 or 1E+00."""
    if text.isascii() and text.isalnum():
        return text.lower()
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    # Beyond this, a spreadsheet may have dropped digits.
    if (number := _SCIENTIFIC.fullmatch(folded)) and int(number[3]) <= max(len(number[2]), 2):
        folded = f"{Decimal(folded.replace(',', '.')).normalize():f}"
    return re.sub(r"^(-?[0-9]+)[.,]00?$", r"\1", folded)
