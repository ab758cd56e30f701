"""How many files of one folder have a match in another."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import starmap

import numpy as np

from calib.collection import listings
from calib.collection.resolution import Resolved
from calib.core.arrays import Numbers
from calib.core.between import SECOND, Between
from calib.core.deferred import pd
from calib.core.listing import Listing
from calib.core.rules.rule import Rule
from calib.errors import BadInput
from calib.io.label_tables import read_accepted
from calib.io.user_tables import TableLike, UserTable
from calib.store.catalog import Catalog
from calib.text.commands import Placeholder, audience, option
from calib.text.tables import to_html
from calib.text.wording import count_of, printable


@dataclass(frozen=True, eq=False)
class Overlap:
    """The files of a second folder that have a match in a first. `Library.overlap` gives it.

    Attributes
    ----------
    files
        The number of files under the second folder.
    matched
        How many of them have a match.
    exact
        How many of those have a byte-identical copy.
    not_compared
        How many could not be read, or are of a kind that has no rule. They count as unmatched.
    """

    library: str
    between: Between
    rules: tuple[Rule, ...]
    files: int
    matched: int
    exact: int
    not_compared: int
    table: pd.DataFrame = field(repr=False)

    @property
    def summary(self) -> str:
        """The result, in words."""
        sentences = [
            _matched_sentence(self.between, self.matched, self.files),
            f"Of those, {self.exact:,} have a byte-identical copy.",
            f"That is by {' and '.join(map(str, self.rules))}.",
        ]
        if self.not_compared:
            sentences.append(f"{self.not_compared:,} could not be compared.")
        return " ".join(sentences)

    def to_frame(self) -> pd.DataFrame:
        """Each file of the second folder, with its closest `match`. Those without one come last."""
        return self.table.copy()

    def _repr_html_(self) -> str:
        caution = "A match may be a smaller or edited copy. Only an exact one holds the same bytes."
        return to_html(self.summary, caution, library=self.library)


def list_pairs(catalog: Catalog, resolved: Resolved, accept: TableLike | None = None) -> Listing:
    """List the matching pairs, less any to `accept`. `catalog` is of the whole library."""
    every = pairs = _matches(resolved)
    if accept is not None:
        paths = [file.path for file in catalog.files]
        accepted = read_accepted(UserTable.of(accept), catalog.settings.root, paths)
        pairs = every.where(listings.not_among(accepted, every["a"], every["b"]))
    if resolved.between:
        return replace(pairs, attrs={"overlap": overlap_of(catalog, resolved, every).summary})
    return pairs


def overlap_of(catalog: Catalog, resolved: Resolved, pairs: Listing | None = None) -> Overlap:
    """Find the files of the second folder that have a match in the first.

    `catalog` is of the whole library. `pairs` are the matches, if they have been listed already.
    """
    between = resolved.between
    if between is None:
        folders = option("between", [Placeholder("A"), Placeholder("B")])
        raise BadInput(f"This is about two folders. Name them with {folders}.")
    matches = (_matches(resolved) if pairs is None else pairs).to_frame()
    kinds = {collection.kind for collection in resolved.rules}
    files = [file for file in catalog.files if between.side(file.path) == SECOND]
    rows = [(file.path, bool(file.content) and file.kind in kinds) for file in files]
    closest = matches.sort_values("exact", ascending=False, kind="stable").drop_duplicates("b")
    table = listings.table_of(rows, "path", "compared").merge(
        closest.rename(columns={"a": "match", "b": "path"}), how="left", on="path"
    )
    table = table.assign(exact=table["exact"].eq(True), compared=table.pop("compared").astype(bool))
    table = table.sort_values("match", key=pd.isna, kind="stable", ignore_index=True)
    return Overlap(
        library=catalog.database.name,
        between=between,
        rules=tuple(resolved.rules.values()),
        files=len(files),
        matched=len(closest),
        exact=int(table["exact"].sum()),
        not_compared=int((~table["compared"]).sum()),
        table=table,
    )


def files_by_side(catalog: Catalog) -> tuple[Numbers, Numbers]:
    """Count each content's files in each folder, as `[side, content]`.

    The first array is of the items, and the second of the flat contents.
    """
    assert catalog.between is not None
    numbers = {content: n for n, content in enumerate({**catalog.items, **catalog.paths})}
    counts = np.zeros((2, len(numbers)), np.int64)
    for file in catalog.files:
        if file.content:
            counts[catalog.between.side(file.path) - 1, numbers[file.content]] += 1
    return counts[:, : len(catalog.items)], counts[:, len(catalog.items) :]


def matched_text(catalog: Catalog, matched: int) -> str:
    """Say that so many files of the catalog's second folder have a match in its first."""
    assert catalog.between is not None
    files = sum(catalog.between.side(file.path) == SECOND for file in catalog.files)
    return _matched_sentence(catalog.between, matched, files)


def side_phrases(between: Between) -> tuple[str, str]:
    """Return the words that name the second folder in that sentence, and the first."""
    first, second = ("A", "B") if audience().shared else map(printable, between.names)
    return f" of {second} ", f" in {first}."


def _matches(resolved: Resolved) -> Listing:
    return Listing.joined(starmap(listings.matches, resolved.rules.items()))


def _matched_sentence(between: Between, matched: int, files: int) -> str:
    second, first = side_phrases(between)
    have = "has" if matched == 1 else "have"
    return f"{matched:,} of the {count_of(files, 'file')}{second}{have} a match{first}"
