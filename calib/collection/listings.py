"""The tables that list a library's files, labels and matching pairs."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from calib.collection.collection import Collection
from calib.core.arrays import Mask
from calib.core.between import FIRST
from calib.core.deferred import pd
from calib.core.listing import Listing
from calib.core.rules.rule import Rule
from calib.core.verifiers.frames.placement import SharedStretch
from calib.search.clustering import connect
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import list_matches
from calib.search.protocols import Pair, Timed
from calib.store.catalog import Catalog
from calib.store.label_store import StoredLabels

_WAITING = "on a sheet that does not count yet"


def files(catalog: Catalog) -> pd.DataFrame:
    """List every file with its status, and with its hash if it is a still picture."""
    rows = [
        (file.path, file.kind, file.status, file.reason, catalog.recipes[file.kind].hex(file.hash))
        for file in catalog.files
    ]
    return table_of(rows, "path", "kind", "status", "reason", "hash")


def labels(collection: Collection) -> Listing:
    """List the labelled pairs, with those on sheets that do not count yet."""
    waiting = collection.catalog.among(StoredLabels(collection.catalog.database).waiting())
    notes: dict[Pair, Sequence[str]] = {
        pair: (answer.label, answer.source, answer.by, answer.second_look)
        for pair, answer in collection.answers().items()
    }
    notes |= {pair: (answer.label, _WAITING, answer.by, "") for pair, answer in waiting.items()}
    return _about_pairs(collection, notes, "source", "by", "second_look")


def disagreements(collection: Collection) -> Listing:
    """List the pairs whose label an import has changed."""
    now = collection.answers()
    notes = {
        pair: (now[pair].label, now[pair].by, before.label, before.by)
        for pair, before in collection.replaced().items()
    }
    return _about_pairs(collection, notes, "by", "earlier", "earlier_by")


def slips(collection: Collection) -> Listing:
    """List the answers that may be slips, with the reason for each."""
    found = {slip.pair: (slip.label, slip.reason) for slip in collection.slips()}
    return _about_pairs(collection, found, "reason")


def matches(collection: Collection, rule: Rule) -> Listing:
    """List every pair of files that the rule matches, exact copies too."""
    catalog = collection.catalog
    equal = collection.index.equal
    # Flat files come after the items, and each content of theirs is a set of its own.
    numbers = {content: n for n, content in enumerate({**catalog.items, **catalog.paths})}
    sets = np.append(equal.of, equal.sizes.size + np.arange(len(numbers) - equal.of.size))
    paths = np.array([file.path for file in catalog.files if file.content], object)
    contents = np.array([numbers[file.content] for file in catalog.files if file.content], int)
    a, b, measures = list_matches(
        collection.index.matches(rule.setting),
        EqualHashes.numbered(sets[contents]),
        identical=list(collection.matcher.measures.values()),
    )
    if between := catalog.between:
        sides = np.fromiter(map(between.side, paths), int, paths.size)
        crosses = sides[a] != sides[b]
        a, b, measures = a[crosses], b[crosses], measures[crosses]
        # The first folder's file comes first, so the two directions of a measure swap with them.
        turned = sides[a] != FIRST
        a, b = np.where(turned, b, a), np.where(turned, a, b)
        measures[turned, 1:] = measures[turned, :0:-1]
    columns = {"a": paths[a], "b": paths[b]}
    columns |= zip(collection.matcher.measures, measures.T, strict=True)
    columns["exact"] = contents[a] == contents[b]
    if not isinstance(index := collection.index, Timed):
        return Listing(columns)
    ids = list(numbers)
    pairs = [(ids[i], ids[j]) for i, j in np.column_stack([contents[a], contents[b]]).tolist()]
    seconds = {file.content: file.seconds for file in catalog.files if file.content}
    stretches = index.stretches(pairs, seconds)
    return Listing(columns | dict(zip(SharedStretch._fields, stretches.T, strict=True)))


def components(catalog: Catalog, rules: Mapping[Collection, Rule]) -> pd.DataFrame:
    """Give every file a number, which it shares with all that a chain of matches leads to."""
    component_of: dict[bytes | None, object] = {}
    for collection, rule in rules.items():
        index = collection.index
        found = connect((pairs for pairs, _ in index.matches(rule.setting)), index.equal)
        for content, component in zip(collection.catalog.contents, found.tolist(), strict=True):
            component_of[content] = collection.kind, component
    numbers: dict[object, int] = {}
    rows = []
    for file in catalog.files:
        # A flat file is grouped with its exact copies, and one that was not read stands alone.
        key = component_of.get(file.content, file.content or file.path)
        rows.append((file.path, numbers.setdefault(key, len(numbers))))
    return table_of(rows, "path", "group")


def not_among(pairs: Container[frozenset[str]], a: Iterable[str], b: Iterable[str]) -> Mask:
    """Whether each path of `a`, with the path beside it in `b`, is none of the `pairs`."""
    return np.array([frozenset(pair) not in pairs for pair in zip(a, b, strict=True)], bool)


def table_of(rows: Sequence[tuple[object, ...]], *columns: str) -> pd.DataFrame:
    """Make a DataFrame of the rows, with the usual type for each known column."""
    return Listing.of_rows(rows, *columns).to_frame()


def _about_pairs(
    collection: Collection, notes: Mapping[Pair, Sequence[str]], *last: str
) -> Listing:
    """List some pairs. `notes` holds each one's label, and its values in the `last` columns."""
    measured = zip(notes.items(), collection.index.measure(notes), strict=True)
    rows = [
        (*collection.catalog.names(pair), str(label), measure, *map(str, others))
        for (pair, (label, *others)), measure in measured
    ]
    measure_name = next(iter(collection.matcher.measures))
    return Listing.of_rows(rows, "a", "b", "label", measure_name, *last)
