"""The pairs that show what a setting does: those next to its line, and those that it gets wrong."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.labelling.labels import Label, pair_of, verdict_of
from calib.search.grid import Entries
from calib.search.protocols import Pair
from calib.stats.verdict import Verdict

# No sample has this seed, so the examples give away nothing about what will be drawn.
_SEED = -1


class Example(NamedTuple):
    pair: Pair
    evidence: str
    label: Label | None


class Examples:
    """A setting is a row of the sweep's curve."""

    def __init__(self, collection: Collection, *, similar_is_same: bool) -> None:
        self._collection, self._answers = collection, (answers := collection.answers())
        self._bottom_k = collection.frame.ranked(_SEED)[0]
        # Byte-identical files match whatever the setting.
        self._labelled = [pair for pair in answers if pair[0] != pair[1]]
        self._verdicts = np.array(
            [verdict_of(answers[p], similar_is_same=similar_is_same) for p in self._labelled]
        )

    def at_line(self, setting: int, *, count: int) -> tuple[list[Example], list[Example]]:
        """The pairs that only just match, and that only just fail. No label affects the choice."""
        bottom_k, strata = self._bottom_k, self._bottom_k.strata
        cell = bottom_k.pairs[:, 2]
        order = np.lexsort((bottom_k.rank, strata.grid.margins(strata.matches, setting)[cell]))
        inside = strata.matches[setting][cell[order]]

        def first(rows: Sequence[int]) -> list[Example]:
            contents, items = self._collection.frame.contents, map(bottom_k.items, rows[:count])
            pairs = [pair_of(contents[i], contents[j]) for i, j in items]
            return self._described(pairs, setting)

        return first(order[inside].tolist()), first(order[~inside].tolist())

    def surest(self) -> Iterator[Pair]:
        """The pairs labelled the same, and then the unlabelled: by how many settings match each."""
        if self._labelled:
            matched = self._collection.index.grid.matches(self._entries).sum(axis=0)
            rows = np.argsort(-matched, kind="stable")
            yield from (self._labelled[row] for row in rows[self._verdicts[rows] == Verdict.SAME])
        bottom_k, contents = self._bottom_k, self._collection.frame.contents
        settings = bottom_k.strata.matches.sum(axis=0)[bottom_k.pairs[:, 2]]
        for i, j in map(bottom_k.items, np.lexsort((bottom_k.rank, -settings)).tolist()):
            if (pair := pair_of(contents[i], contents[j])) not in self._answers:
                yield pair

    def misjudged(self, setting: int) -> tuple[list[Example], list[Example]]:
        """The labelled pairs that match but are not duplicates, and the duplicates that do not."""
        matched = self._collection.index.grid.matches(self._entries)[setting]

        def listed(wrong: NDArray[np.bool_]) -> list[Example]:
            return self._described([self._labelled[row] for row in np.flatnonzero(wrong)], setting)

        false = listed(matched & (self._verdicts == Verdict.DIFFERENT))
        return false, listed(~matched & (self._verdicts == Verdict.SAME))

    @cached_property
    def _entries(self) -> Entries:
        return self._collection.index.entries(self._labelled)

    def _described(self, pairs: Sequence[Pair], setting: int) -> list[Example]:
        th = self._bottom_k.strata.grid.settings[setting].th
        texts = self._collection.index.describe(pairs, th)
        return [
            Example(pair, text, self._answers[pair].label if pair in self._answers else None)
            for pair, text in zip(pairs, texts, strict=True)
        ]
