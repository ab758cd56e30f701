"""Where a hash's false matches come from: which folders, and what sort of picture."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from calib.collection.collection import Collection
from calib.core.arrays import Floats, Numbers
from calib.core.verifiers.pixels.comparison import compare_facts, repeated_shots
from calib.core.verifiers.pixels.descriptors import heads_of
from calib.core.verifiers.pixels.similarity import page_likeness
from calib.labelling.labels import pair_of
from calib.search.protocols import Pair
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict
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
        return self.text(folders=True)

    def to_frame(self) -> pd.DataFrame:
        """One row for each folder and each sort of content, with its share and an example pair."""
        return pd.DataFrame(self.origins, columns=list(Origin._fields), dtype=object).astype(
            {"share": float, "labelled": int}
        )

    def text(self, *, folders: bool) -> str:
        shown = [own for own in self.origins if folders or own.by != "folder"]
        if not shown:
            return ""
        if np.isnan(shown[0].share):
            return "There are too few labelled false matches to say where they come from."
        sentences: list[str] = []
        for by, place in (("folder", "in"), ("content", "between")):
            main = [own for own in shown if own.by == by and own.share >= _STANDS_OUT]
            if parts := [f"{_in_ten(own.share)} are {place} {own.name}" for own in main]:
                lead = "By content" if sentences else f"Of the false matches of th={self.th} alone"
                sentences.append(f"{lead}, roughly {'; '.join(parts)}.")
        return printable(" ".join([*sentences, f"That is from {self.labelled:,} labelled ones."]))

    def look_alike_share(self) -> float:
        """Of pages and repeated shots, which no longer hash tells apart. NaN if unknown."""
        shares = {own.name: own.share for own in self.origins if own.by == "content"}
        return sum(shares.get(name, 0) for name in (PAGES, SHOTS)) if shares else np.nan

    def tables(self) -> list[Table]:
        rows = [
            [
                printable(own.name),
                _in_ten(own.share),
                f"{own.labelled:,}",
                printable(f"{own.a} and {own.b}"),
            ]
            for own in self.origins
        ]
        title = f"Where the false matches of th={self.th} alone come from"
        return [Table(title, ["From", "Share", "Labelled", "Example"], rows, words=True)] * bool(
            rows
        )

    def _repr_html_(self) -> str:
        summary = self.summary or f"No match of th={self.th} is labelled as false."
        return to_html(summary, library=self.library, tables=self.tables())


def find_false_matches(own: Collection, sample: Sample, setting: int) -> FalseMatches:
    """From the `sample` of a hash alone, at that `setting` or a looser one."""
    th, rows, weights = weighted_false_matches(sample, setting)
    catalog, told = own.catalog, _effective(weights) >= _FEWEST
    pairs = [pair_of(*(catalog.contents[i] for i in sample.bottom_k.items(row))) for row in rows]
    origins, examples = [], []
    for by, groups in (
        ("folder", _by_folder(own, pairs, weights)),
        ("content", _by_content(own, pairs)),
    ):
        among = weights if by == "folder" else weights[[n for own in groups.values() for n in own]]
        for name, members in sorted(groups.items(), key=lambda group: -weights[group[1]].sum()):
            share = float(weights[members].sum() / among.sum()) if told else np.nan
            examples.append(pairs[members[0]])
            origins.append(Origin(by, name, share, len(members), *catalog.names(examples[-1])))
    return FalseMatches(own.library, th, len(pairs), origins, examples)


def weighted_false_matches(sample: Sample, setting: int) -> tuple[int, Numbers, Floats]:
    """A threshold, the sample's false matches there, and how many pairs each stands for."""
    bottom_k, strata = sample.bottom_k, sample.bottom_k.strata
    rows, others = sample.weighted()
    rows = rows[sample.verdicts[rows] == Verdict.DIFFERENT]
    weights, inside = 1 + others[bottom_k.stratum[rows]], strata.matches[:, bottom_k.pairs[rows, 2]]
    looser = range(setting, len(inside))
    chosen = next((own for own in looser if _effective(weights[inside[own]]) >= _FEWEST), setting)
    return strata.grid.settings[chosen].th, rows[inside[chosen]], weights[inside[chosen]]


def _effective(weights: Floats) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights)) + 1e-9 if weights.size else 0


def _by_folder(own: Collection, pairs: Sequence[Pair], weights: Floats) -> dict[str, list[int]]:
    """A pair lies in a folder if both its files do. Each is counted under one folder at most."""
    inside = defaultdict(list)
    for number, pair in enumerate(pairs):
        first, second = (set(_folders(own.catalog.name(content))) for content in pair)
        for folder in first & second:
            inside[folder].append(number)

    files = {folder: own.catalog.count_under(folder) / len(own.catalog.files) for folder in inside}
    chosen: dict[str, list[int]] = {}
    while inside and len(chosen) < _MOST_FOLDERS:
        excess = {f: weights[own].sum() / weights.sum() - files[f] for f, own in inside.items()}
        if excess[best := max(sorted(excess), key=excess.__getitem__)] < _STANDS_OUT:
            break
        chosen[best] = inside[best]
        apart = (f for f in inside if not (f.startswith(best) or best.startswith(f)))
        inside = defaultdict(list, {folder: inside[folder] for folder in apart})
    return chosen


def _folders(path: str) -> Iterator[str]:
    return (path[: end + 1] for end, character in enumerate(path) if character == "/")


def _by_content(own: Collection, pairs: Sequence[Pair]) -> Mapping[str, list[int]]:
    """Empty unless most of the pairs can be read."""
    opened, sorts = range(0, len(pairs), -(-len(pairs) // _MOST_OPENED) or 1), defaultdict(list)
    own.descriptors.prepare({content for number in opened for content in pairs[number]})
    for number in opened:
        if len(both := list(filter(None, map(own.descriptors.of, pairs[number])))) == 2:
            facts = compare_facts(heads_of(both), np.array([[0, 1]]))

            page = page_likeness(facts)[0] >= 0.5
            sorts[PAGES if page else SHOTS if repeated_shots(facts)[0] else OTHERS].append(number)
    return sorts if 2 * sum(map(len, sorts.values())) > len(opened) else {}


def _in_ten(share: float) -> str:
    if np.isnan(share):
        return "?"
    return f"{round(10 * share)} in 10" if share >= 0.05 else "under 1 in 10"
