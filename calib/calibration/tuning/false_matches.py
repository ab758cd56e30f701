"""Where a hash's false matches come from: which folders, and what sort of picture."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from calib.calibration.tuning.crowds import folders_of
from calib.collection.collection import Collection
from calib.core.arrays import Floats, Numbers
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

PAGES, SHOTS, OTHERS = "pages, screenshots or drawings", "repeated shots", "other photos"
# Shares are given only if the weighted labels are worth this many equal ones.
_FEWEST = 8
# No more pairs are opened, to see what they show.
_MOST_OPENED = 40
# A folder is named if its share of the false matches is this far above its share of the files.
_STANDS_OUT, _MOST_FOLDERS = 0.15, 3


class Origin(NamedTuple):
    """So many `labelled` false matches are of one "folder" or "content". `a` and `b` are one."""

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
            if parts := [f"{_in_ten(origin.share)} are {place} {origin.name}" for origin in main]:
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
                _in_ten(origin.share),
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
    by_folder, by_content = _by_folder(collection, pairs, weights), _by_content(collection, pairs)
    opened = [number for members in by_content.values() for number in members]
    origins, examples = [], []
    for by, groups, whole in (
        ("folder", by_folder, weights),
        ("content", by_content, weights[opened]),
    ):
        for name, members in sorted(groups.items(), key=lambda group: -weights[group[1]].sum()):
            share = (
                weights[members].sum() / whole.sum() if _effective(weights) >= _FEWEST else np.nan
            )
            examples.append(pairs[members[0]])
            origins.append(
                Origin(by, name, float(share), len(members), *catalog.names(examples[-1]))
            )
    return FalseMatches(collection.library, th, len(pairs), origins, examples=examples)


def weighted_false_matches(sample: Sample, setting: int) -> tuple[int, Numbers, Floats]:
    """A plain threshold, the sample's false matches there, and how many pairs each stands for."""
    bottom_k = sample.bottom_k
    strata = bottom_k.strata.plain or bottom_k.strata
    rows, others = sample.weighted()
    rows = rows[sample.verdicts[rows] == Verdict.DIFFERENT]
    weights = 1 + others[bottom_k.stratum[rows]]
    inside = strata.matches[:, bottom_k.pairs[rows, 2]]
    looser = range(setting, len(inside))
    chosen = next((row for row in looser if _effective(weights[inside[row]]) >= _FEWEST), setting)
    return strata.grid.settings[chosen].th, rows[inside[chosen]], weights[inside[chosen]]


def _effective(weights: Floats) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights)) + 1e-9 if weights.size else 0


def _by_folder(
    collection: Collection, pairs: Sequence[Pair], weights: Floats
) -> dict[str, list[int]]:
    """The pairs in each folder that stands out. A pair lies in a folder if both its files do."""
    inside = defaultdict(list)
    for number, pair in enumerate(pairs):
        first, second = (set(folders_of(collection.catalog.name(content))) for content in pair)
        for folder in first & second:
            inside[folder].append(number)

    files = {
        folder: collection.catalog.count_under(folder) / len(collection.catalog.files)
        for folder in inside
    }
    chosen: dict[str, list[int]] = {}
    while inside and len(chosen) < _MOST_FOLDERS:
        excess = {
            f: weights[numbers].sum() / weights.sum() - files[f] for f, numbers in inside.items()
        }
        if excess[best := max(sorted(excess), key=excess.__getitem__)] < _STANDS_OUT:
            break
        chosen[best] = inside[best]
        apart = (f for f in inside if not (f.startswith(best) or best.startswith(f)))
        inside = defaultdict(list, {folder: inside[folder] for folder in apart})
    return chosen


def _by_content(collection: Collection, pairs: Sequence[Pair]) -> Mapping[str, list[int]]:
    """The pairs of each sort of picture. It is empty unless most of them can be read."""
    opened, sorts = range(0, len(pairs), -(-len(pairs) // _MOST_OPENED) or 1), defaultdict(list)
    collection.descriptors.prepare({content for number in opened for content in pairs[number]})
    for number in opened:
        if len(both := list(filter(None, map(collection.descriptors.of, pairs[number])))) == 2:
            facts = compare_facts(heads_of(both), np.array([[0, 1]]))

            page = page_likeness(facts)[0] >= 0.5
            sorts[PAGES if page else SHOTS if repeated_shots(facts)[0] else OTHERS].append(number)
    return sorts if 2 * sum(map(len, sorts.values())) > len(opened) else {}


def _in_ten(share: float) -> str:
    if np.isnan(share):
        return "?"
    return f"{round(10 * share)} in 10" if share >= 0.05 else "under 1 in 10"
