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
    """A pair to show, with how alike it is in words, and with its label if it has one."""

    pair: Pair
    evidence: str
    label: Label | None


class Examples:
    """Finds the examples of a collection. A setting is given as a row of the sweep's curve."""

    def __init__(self, collection: Collection, *, similar_is_same: bool) -> None:
        answers = collection.answers()
        self._collection = collection
        self._answers = answers
        self._bottom_k = collection.frame.ranked(_SEED)[0]
        # Byte-identical files match whatever the setting.
        self._labelled = [pair for pair in answers if pair[0] != pair[1]]
        self._verdicts = np.array(
            [verdict_of(answers[pair], similar_is_same=similar_is_same) for pair in self._labelled]
        )

    def at_line(self, setting: int, *, count: int) -> tuple[list[Example], list[Example]]:
        """The pairs that only just match, and that only just fail. No label affects the choice."""
        strata = self._bottom_k.strata
        cells = self._bottom_k.pairs[:, 2]
        margins = strata.grid.margins(strata.matches, setting)[cells]
        nearest_first = np.lexsort((self._bottom_k.rank, margins))
        is_matched = strata.matches[setting][cells[nearest_first]]
        inside = list(map(self._pair, nearest_first[is_matched][:count]))
        outside = list(map(self._pair, nearest_first[~is_matched][:count]))
        return self._described(inside, setting), self._described(outside, setting)

    def surest(self) -> Iterator[Pair]:
        """The pairs labelled the same, and then the unlabelled: by how many settings match each."""
        if self._labelled:
            matched = self._collection.index.grid.matches(self._entries).sum(axis=0)
            rows = np.argsort(-matched, kind="stable")
            yield from (self._labelled[row] for row in rows[self._verdicts[rows] == Verdict.SAME])
        bottom_k = self._bottom_k
        settings = bottom_k.strata.matches.sum(axis=0)[bottom_k.pairs[:, 2]]
        for pair in map(self._pair, np.lexsort((bottom_k.rank, -settings))):
            if pair not in self._answers:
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

    def _pair(self, row: int) -> Pair:
        contents = self._collection.frame.contents
        first, second = self._bottom_k.items(row)
        return pair_of(contents[first], contents[second])

    def _described(self, pairs: Sequence[Pair], setting: int) -> list[Example]:
        th = self._bottom_k.strata.grid.settings[setting].th
        texts = self._collection.index.describe(pairs, th)
        return [
            Example(pair, text, self._answers[pair].label if pair in self._answers else None)
            for pair, text in zip(pairs, texts, strict=True)
        ]
