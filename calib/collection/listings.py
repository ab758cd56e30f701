"""The tables that list a library's files, labels, matching pairs and groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from calib.analyses.choices.listing import Row
from calib.analyses.choices.marking import chosen_in
from calib.analyses.choices.removals import Removals
from calib.analyses.groups.group import Group
from calib.analyses.groups.grouping import Grouping
from calib.collection.snapshot import Collection
from calib.labelling.labels import Answer, Pair
from calib.recipes.files import Fingerprint
from calib.rules.rule import Rule
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import list_matches
from calib.store.catalog import Catalog
from calib.store.choices import Choices

_TYPES = (
    dict.fromkeys(("distance", "bytes", "width", "height"), "Int64")
    | dict.fromkeys(("similarity", "a_in_b", "b_in_a", "share", "seconds"), "float")
    | {"exact": "bool", "suggested": "bool", "spare": "bool", "group": "int64"}
)


def files(catalog: Catalog) -> pd.DataFrame:
    spelled = catalog.recipe.hex
    rows = [
        (*file[:4], spelled(file.hash) if file.hash and file.kind == "image" else None)
        for file in catalog.files
    ]
    return _frame(rows, "path", "kind", "status", "reason", "hash")


def labels(snapshot: Sequence[Collection], answers: Mapping[Pair, Answer]) -> pd.DataFrame:
    def notes(collection: Collection) -> dict[Pair, tuple[str, str]]:
        own = collection.catalog.among(answers)
        return {pair: (label.value, source.value) for pair, (label, source) in own.items()}

    return _joined(
        [_about_pairs(collection, notes(collection), "source") for collection in snapshot]
    )


def slips(snapshot: Sequence[Collection], answers: Mapping[Pair, Answer]) -> pd.DataFrame:
    def notes(collection: Collection) -> dict[Pair, tuple[str, str]]:
        found = collection.slips(collection.catalog.among(answers))
        return {slip.pair: (slip.label.value, slip.reason) for slip in found}

    return _joined(
        [_about_pairs(collection, notes(collection), "reason") for collection in snapshot]
    )


def matches(rules: Mapping[Collection, Rule]) -> pd.DataFrame:
    return _joined([_matches(collection, rule) for collection, rule in rules.items()])


def lookup(collection: Collection, rule: Rule, new: Fingerprint) -> pd.DataFrame:
    catalog, identical = collection.catalog, list(collection.measures.values())
    found = {}
    if new.hash and catalog.items:
        items, measures = collection.lookup(rule, new)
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
    return _frame(rows, "path", *collection.measures, "exact")


def groups(grouping: Grouping, found: Sequence[Group], choices: Choices) -> pd.DataFrame:
    examiner, rows = grouping.examiner, []
    removals = Removals(examiner.snapshot.catalog, found, choices, examiner.cache)
    for number, group in enumerate(found, start=1):
        chosen = chosen_in(group, choices.get(group.key))
        for member in group.members:
            file, tie = member.file, member.tie
            choice: str | None = chosen[file.path]
            if (
                choice == "remove"
                and (removal := removals.check(file.path)).held
                and not removal.gone
            ):
                choice = "held back"
            reason = "; ".join(filter(None, [member.reason, group.evidence(member)]))
            measure, share, label, _ = tie or (None,) * 4
            measures = (measure, None) if file.kind == "image" else (None, measure)
            evidence = *measures, share, member.exact, label and label.value
            size = member.facts.size if member.size is None else member.size
            advice = tie is None, member.spare, reason
            rows.append(
                (number, file.path, choice, *advice, file.kind, *evidence, size, *member.facts[1:])
            )
    return _frame(
        rows,
        *("group", "path", "choice", "suggested", "spare", "reason", "kind"),
        *("distance", "similarity", "share", "exact", "label"),
        *("bytes", "width", "height", "seconds"),
    )


def removals(rows: Sequence[Row]) -> pd.DataFrame:
    return _frame(rows, *Row._fields)


def _matches(collection: Collection, rule: Rule) -> pd.DataFrame:
    catalog, equal = collection.catalog, collection.equal
    # Flat files come after the items, and each content of theirs is a set of its own.
    numbers = {content: n for n, content in enumerate({**catalog.items, **catalog.paths})}
    sets = np.append(equal.of, equal.sizes.size + np.arange(len(numbers) - equal.of.size))
    paths = np.array([file.path for file in catalog.files if file.content], object)
    contents = np.array([numbers[file.content] for file in catalog.files if file.content], int)
    a, b, measures = list_matches(
        collection.matching(rule),
        EqualHashes.numbered(sets[contents]),
        identical=list(collection.measures.values()),
    )
    names = pd.DataFrame({"a": paths[a], "b": paths[b]}, dtype=object)
    values = dict(zip(collection.measures, measures.T, strict=True))
    return _typed(names.assign(**values, exact=contents[a] == contents[b]))


def _about_pairs(
    collection: Collection, notes: Mapping[Pair, tuple[str, str]], last: str
) -> pd.DataFrame:
    """`notes` holds each pair's label, and its value in the `last` column."""
    rows = [
        (*collection.catalog.names(pair), label, measure, note)
        for (pair, (label, note)), measure in zip(
            notes.items(), collection.measure(notes), strict=True
        )
    ]
    return _frame(rows, "a", "b", "label", next(iter(collection.measures)), last)


def _joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Pictures, then videos. The videos' own columns come last."""
    return pd.concat(frames, ignore_index=True)


def _frame(rows: Sequence[tuple[object, ...]], *columns: str) -> pd.DataFrame:
    # Arrow-backed strings cannot hold file names that are not UTF-8.
    return _typed(pd.DataFrame(rows, columns=list(columns), dtype=object))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({name: kind for name, kind in _TYPES.items() if name in frame})
