"""Where a hash's false matches come from: which folders, and what sort of picture."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from calib.calibration.rates import in_ten, supports_shares
from calib.calibration.tuning.crowds import folders_of
from calib.collection.collection import Collection
from calib.core.arrays import Floats, Numbers
from calib.core.deferred import pd
from calib.core.verifiers.pixels.comparison import compare_facts, repeated_shots
from calib.core.verifiers.pixels.descriptors import heads_of
from calib.core.verifiers.pixels.similarity import page_likeness
from calib.labelling.labels import pair_of
from calib.search.protocols import Pair
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict
from calib.text.commands import audience
from calib.text.tables import Table, to_html
from calib.text.wording import printable

# The sorts of picture.
PAGES = "pages, screenshots or drawings"
SHOTS = "repeated shots"
OTHERS = "other photos"
# No more pairs are opened, to see what they show.
_MOST_OPENED = 40
# A folder is named if its share of the false matches is this far above its share of the files.
_STANDS_OUT = 0.15
_MOST_FOLDERS = 3


class Origin(NamedTuple):
    """One source of false matches: a "folder", or a sort of "content", as `by` says.

    It has that `share` of them, and so many are `labelled`. The files `a` and `b` are an example.
    """

    by: str
    name: str
    share: float
    labelled: int
    a: str
    b: str


@dataclass(frozen=True, eq=False)
class FalseMatches:
    """Where the false matches of the hash alone come from. `Tuning.false_matches` gives it.

    Attributes
    ----------
    th
        The threshold that it is about. That is the recommended or the customary one, or else the
        next that has enough labelled false matches.
    labelled
        The number of labelled false matches that it rests on.
    """

    library: str
    th: int
    labelled: int
    origins: Sequence[Origin]
    examples: Sequence[Pair] = field(repr=False)  # one for each of the origins

    @property
    def summary(self) -> str:
        """The main folders and sorts of picture, in words."""
        shown = [
            origin for origin in self.origins if origin.by != "folder" or not audience().shared
        ]
        if not shown:
            return ""
        if np.isnan(shown[0].share):
            return "There are too few labelled false matches to say where they come from."
        sentences: list[str] = []
        for by, place in (("folder", "in"), ("content", "between")):
            main = [origin for origin in shown if origin.by == by and origin.share >= _STANDS_OUT]
            parts = [f"{in_ten(origin.share)} are {place} {origin.name}" for origin in main]
            if parts:
                lead = "By content" if sentences else f"Of the false matches of th={self.th} alone"
                sentences.append(f"{lead}, roughly {'; '.join(parts)}.")
        return printable(" ".join([*sentences, f"That is from {self.labelled:,} labelled ones."]))

    def to_frame(self) -> pd.DataFrame:
        """One row for each folder and each sort of content, with its share and an example pair."""
        return pd.DataFrame(self.origins, columns=list(Origin._fields), dtype=object).astype(
            {"share": float, "labelled": int}
        )

    def look_alike_share(self) -> float:
        """The share of pages and repeated shots, which no hash tells apart. NaN if unknown."""
        shares = {origin.name: origin.share for origin in self.origins if origin.by == "content"}
        return sum(shares.get(name, 0) for name in (PAGES, SHOTS)) if shares else np.nan

    def tables(self) -> list[Table]:
        rows = [
            [
                printable(origin.name),
                in_ten(origin.share),
                f"{origin.labelled:,}",
                printable(f"{origin.a} and {origin.b}"),
            ]
            for origin in self.origins
        ]
        title = f"Where the false matches of th={self.th} alone come from"
        columns = ["From", "Share", "Labelled", "Example"]
        return [Table(title, columns, rows, words=True)] if rows else []

    def _repr_html_(self) -> str:
        summary = self.summary or f"No match of th={self.th} is labelled as false."
        return to_html(summary, library=self.library, tables=self.tables())


def find_false_matches(collection: Collection, sample: Sample, setting: int) -> FalseMatches:
    """Traces the false matches of the hash alone, at that plain `setting` or a looser one."""
    th, rows, weights = weighted_false_matches(sample, setting)
    catalog = collection.catalog
    pairs = [pair_of(*(catalog.contents[i] for i in sample.bottom_k.items(row))) for row in rows]
    by_folder = _by_folder(collection, pairs, weights)
    by_content = _by_content(collection, pairs)
    opened = [number for members in by_content.values() for number in members]
    has_enough = supports_shares(weights)
    origins = []
    examples = []
    for by, groups, total_weight in (
        ("folder", by_folder, weights.sum()),
        ("content", by_content, weights[opened].sum()),
    ):
        for name, members in sorted(groups.items(), key=lambda group: -weights[group[1]].sum()):
            share = float(weights[members].sum() / total_weight) if has_enough else np.nan
            example = pairs[members[0]]
            a, b = catalog.names(example)
            origins.append(Origin(by, name, share=share, labelled=len(members), a=a, b=b))
            examples.append(example)
    return FalseMatches(
        collection.library, th, labelled=len(pairs), origins=origins, examples=examples
    )


def weighted_false_matches(sample: Sample, setting: int) -> tuple[int, Numbers, Floats]:
    """A plain threshold, the sample's false matches there, and how many pairs each stands for."""
    bottom_k = sample.bottom_k
    strata = bottom_k.strata.plain or bottom_k.strata
    rows, others = sample.weighted()
    rows = rows[sample.verdicts[rows] == Verdict.DIFFERENT]
    weights = 1 + others[bottom_k.stratum[rows]]
    inside = strata.matches[:, bottom_k.pairs[rows, 2]]
    looser = range(setting, len(inside))
    chosen = next((row for row in looser if supports_shares(weights[inside[row]])), setting)
    return strata.grid.settings[chosen].th, rows[inside[chosen]], weights[inside[chosen]]


def _by_folder(
    collection: Collection, pairs: Sequence[Pair], weights: Floats
) -> dict[str, list[int]]:
    """The pairs in each folder that stands out. A pair lies in a folder if both its files do."""
    inside = defaultdict(list)
    for number, pair in enumerate(pairs):
        first, second = (set(folders_of(collection.catalog.name(content))) for content in pair)
        for folder in first & second:
            inside[folder].append(number)

    catalog = collection.catalog
    file_share = {folder: catalog.count_under(folder) / len(catalog.files) for folder in inside}
    excess = {
        folder: weights[numbers].sum() / weights.sum() - file_share[folder]
        for folder, numbers in inside.items()
    }
    chosen: dict[str, list[int]] = {}
    for folder in sorted(inside, key=lambda folder: (-excess[folder], folder)):
        if excess[folder] < _STANDS_OUT or len(chosen) == _MOST_FOLDERS:
            break
        if not any(folder.startswith(other) or other.startswith(folder) for other in chosen):
            chosen[folder] = inside[folder]
    return chosen


def _by_content(collection: Collection, pairs: Sequence[Pair]) -> Mapping[str, list[int]]:
    """The pairs of each sort of picture. It is empty unless most of them can be read."""
    stride = max(math.ceil(len(pairs) / _MOST_OPENED), 1)
    opened = range(0, len(pairs), stride)
    collection.descriptors.prepare({content for number in opened for content in pairs[number]})
    sorts = defaultdict(list)
    for number in opened:
        first, second = map(collection.descriptors.of, pairs[number])
        if first and second:
            sorts[_sort_of(first, second)].append(number)
    return sorts if 2 * sum(map(len, sorts.values())) > len(opened) else {}


def _sort_of(first: bytes, second: bytes) -> str:
    """The sort of picture that a pair is, by its two descriptors."""
    facts = compare_facts(heads_of([first, second]), np.array([[0, 1]]))
    if page_likeness(facts)[0] >= 0.5:
        return PAGES
    return SHOTS if repeated_shots(facts)[0] else OTHERS
