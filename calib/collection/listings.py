"""The tables that list a library's files, labels and matching pairs."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from calib.collection import drift
from calib.collection.collection import Collection
from calib.core.between import FIRST
from calib.core.recipes.files import Fingerprint
from calib.core.rules.rule import Rule
from calib.search.clustering import connect
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import list_matches
from calib.search.protocols import Pair
from calib.store.catalog import Catalog
from calib.store.label_store import StoredLabels

_WAITING = "on a sheet that does not count yet"

_TYPES = (
    dict.fromkeys(("distance", "bytes", "width", "height"), "Int64")
    | dict.fromkeys(("similarity", "a_in_b", "b_in_a", "share", "seconds"), "float")
    | {"exact": "bool", "suggested": "bool", "spare": "bool", "group": "int64"}
)


def files(catalog: Catalog) -> pd.DataFrame:
    rows = [(*file[:4], catalog.recipes[file.kind].hex(file.hash)) for file in catalog.files]
    return table_of(rows, "path", "kind", "status", "reason", "hash")


def labels(collection: Collection) -> pd.DataFrame:
    waiting = collection.catalog.among(StoredLabels(collection.catalog.database).waiting())
    notes: dict[Pair, Sequence[str]] = {
        pair: (answer.label, answer.source, answer.by, answer.second_look)
        for pair, answer in collection.answers().items()
    }
    notes |= {pair: (own.label, _WAITING, own.by, "") for pair, own in waiting.items()}
    return _about_pairs(collection, notes, "source", "by", "second_look")


def disagreements(collection: Collection) -> pd.DataFrame:
    now = collection.answers()
    notes = {
        pair: (now[pair].label, now[pair].by, before.label, before.by)
        for pair, before in collection.replaced().items()
    }
    return _about_pairs(collection, notes, "by", "earlier", "earlier_by")


def slips(collection: Collection) -> pd.DataFrame:
    found = {slip.pair: (slip.label, slip.reason) for slip in collection.slips()}
    return _about_pairs(collection, found, "reason")


def lookup(collection: Collection, rule: Rule, new: Fingerprint) -> pd.DataFrame:
    rule.require_recipe(new.recipe)
    if new.content:  # calib has hashed it
        drift.require_current(collection.catalog, new.recipe)
    catalog, identical = collection.catalog, list(collection.matcher.measures.values())
    found = {}
    if new.hash and catalog.items:
        items, measures = collection.index.query(new, rule.setting)
        contents = (catalog.contents[item] for item in items.tolist())
        found = dict(zip(contents, measures.tolist(), strict=True))
    if new.content in catalog.paths:
        found[new.content] = identical
    rows: list[tuple[Any, ...]] = [
        (path, *values, content == new.content)
        for content, values in found.items()
        for path in catalog.paths[content]
    ]
    rows.sort(key=lambda row: (abs(row[1] - identical[0]), not row[-1], row[0]))
    return table_of(rows, "path", *collection.matcher.measures, "exact")


def matches(collection: Collection, rule: Rule) -> pd.DataFrame:
    catalog, equal = collection.catalog, collection.index.equal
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
        a, b, measures = (own[sides[a] != sides[b]] for own in (a, b, measures))
        turned = sides[a] != FIRST
        a, b = np.where(turned, b, a), np.where(turned, a, b)
        measures[turned, 1:] = measures[turned, :0:-1]
    names = pd.DataFrame({"a": paths[a], "b": paths[b]}, dtype=object)
    values = dict(zip(collection.matcher.measures, measures.T, strict=True))
    return _typed(names.assign(**values, exact=contents[a] == contents[b]))


def components(catalog: Catalog, rules: Mapping[Collection, Rule]) -> pd.DataFrame:
    """Every file has a number, which it shares with all that a chain of matches leads to."""
    keys: dict[bytes, object] = {}
    for own, rule in rules.items():
        found = connect((pairs for pairs, _ in own.index.matches(rule.setting)), own.index.equal)
        keys |= {
            c: (own.kind, n) for c, n in zip(own.catalog.contents, found.tolist(), strict=True)
        }
    numbers: dict[object, int] = {}
    named = (
        (file.path, keys.get(file.content or b"", file.content or file.path))
        for file in catalog.files
    )
    rows = [(path, numbers.setdefault(key, len(numbers))) for path, key in named]
    return table_of(rows, "path", "group")


def without_pairs(
    table: pd.DataFrame, pairs: Container[frozenset[str]], *ends: str
) -> pd.DataFrame:
    kept = [
        frozenset(pair) not in pairs for pair in zip(*(table[own] for own in ends), strict=True)
    ]
    return table[np.array(kept, bool)].reset_index(drop=True)


def joined_tables(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Pictures, then videos. The videos' own columns come last."""
    return pd.concat(frames, ignore_index=True)


def table_of(rows: Sequence[tuple[object, ...]], *columns: str) -> pd.DataFrame:
    # Arrow-backed strings cannot hold file names that are not UTF-8.
    return _typed(pd.DataFrame(rows, columns=list(columns), dtype=object))


def _about_pairs(own: Collection, notes: Mapping[Pair, Sequence[str]], *last: str) -> pd.DataFrame:
    """`notes` holds each pair's label, and its values in the `last` columns."""
    measured = zip(notes.items(), own.index.measure(notes), strict=True)
    rows = [(*own.catalog.names(p), str(n[0]), m, *map(str, n[1:])) for (p, n), m in measured]
    return table_of(rows, "a", "b", "label", next(iter(own.matcher.measures)), *last)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({name: kind for name, kind in _TYPES.items() if name in frame})
