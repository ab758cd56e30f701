"""The tables that list a library's files, labels, matching pairs and groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from calib.calibration.labels import Answer, Pair
from calib.choices.listing import Row
from calib.choices.marking import chosen_in
from calib.choices.removals import Removals
from calib.fingerprints.files import Fingerprint
from calib.groups.group import Group
from calib.groups.grouping import Grouping
from calib.pairs.matches import list_matches
from calib.pairs.twins import Twins
from calib.rules import Rule
from calib.shelves import Shelf
from calib.storage.catalog import Catalog
from calib.storage.choices import Choices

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


def labels(shelves: Sequence[Shelf], answers: Mapping[Pair, Answer]) -> pd.DataFrame:
    def notes(shelf: Shelf) -> dict[Pair, tuple[str, str]]:
        own = shelf.catalog.among(answers)
        return {pair: (label.value, source.value) for pair, (label, source) in own.items()}

    return _joined([_about_pairs(shelf, notes(shelf), "source") for shelf in shelves])


def slips(shelves: Sequence[Shelf], answers: Mapping[Pair, Answer]) -> pd.DataFrame:
    def notes(shelf: Shelf) -> dict[Pair, tuple[str, str]]:
        found = shelf.slips(shelf.catalog.among(answers))
        return {slip.pair: (slip.label.value, slip.reason) for slip in found}

    return _joined([_about_pairs(shelf, notes(shelf), "reason") for shelf in shelves])


def matches(rules: Mapping[Shelf, Rule]) -> pd.DataFrame:
    return _joined([_matches(shelf, rule) for shelf, rule in rules.items()])


def lookup(shelf: Shelf, rule: Rule, new: Fingerprint) -> pd.DataFrame:
    catalog, identical = shelf.catalog, list(shelf.measures.values())
    found = {}
    if new.hash and catalog.items:
        items, measures = shelf.lookup(rule, new)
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
    return _frame(rows, "path", *shelf.measures, "exact")


def groups(grouping: Grouping, found: Sequence[Group], choices: Choices) -> pd.DataFrame:
    examiner, rows = grouping.examiner, []
    removals = Removals(examiner.shelves.catalog, found, choices, examiner.cache)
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


def _matches(shelf: Shelf, rule: Rule) -> pd.DataFrame:
    catalog, twins = shelf.catalog, shelf.twins
    # Flat files come after the items, and each content of theirs is a set of its own.
    numbers = {content: n for n, content in enumerate({**catalog.items, **catalog.paths})}
    sets = np.append(twins.of, twins.sizes.size + np.arange(len(numbers) - twins.of.size))
    paths = np.array([file.path for file in catalog.files if file.content], object)
    contents = np.array([numbers[file.content] for file in catalog.files if file.content], int)
    a, b, measures = list_matches(
        shelf.matching(rule),
        Twins.numbered(sets[contents]),
        identical=list(shelf.measures.values()),
    )
    names = pd.DataFrame({"a": paths[a], "b": paths[b]}, dtype=object)
    values = dict(zip(shelf.measures, measures.T, strict=True))
    return _typed(names.assign(**values, exact=contents[a] == contents[b]))


def _about_pairs(shelf: Shelf, notes: Mapping[Pair, tuple[str, str]], last: str) -> pd.DataFrame:
    """`notes` holds each pair's label, and its value in the `last` column."""
    rows = [
        (*shelf.catalog.names(pair), label, measure, note)
        for (pair, (label, note)), measure in zip(notes.items(), shelf.measure(notes), strict=True)
    ]
    return _frame(rows, "a", "b", "label", next(iter(shelf.measures)), last)


def _joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Pictures, then videos. The videos' own columns come last."""
    return pd.concat(frames, ignore_index=True)


def _frame(rows: Sequence[tuple[object, ...]], *columns: str) -> pd.DataFrame:
    # Arrow-backed strings cannot hold file names that are not UTF-8.
    return _typed(pd.DataFrame(rows, columns=list(columns), dtype=object))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({name: kind for name, kind in _TYPES.items() if name in frame})
