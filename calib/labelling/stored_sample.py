"""Joins a stored sample's draws to the answers about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from calib.core.byte_strings import ByteStrings
from calib.core.metrics.settings import Setting
from calib.core.rules.target import Target
from calib.labelling.labels import Answer, Answers, pair_of, pairs_judged, verdict_of
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws, Ranks
from calib.stats.links import Links
from calib.stats.sampling import BottomK, FalseLabels, Items, Sample
from calib.stats.verdict import Verdict


@dataclass(frozen=True, eq=False)
class StoredSample:
    """A sample as far as it was drawn, without its answers. Item i is `contents[i]`.

    `matching` gives `[setting, pair]` for any pairs of the items: whether the setting matches it.
    """

    contents: ByteStrings[bytes]
    bottom_k: BottomK
    links: Links | None = None
    draws: Draws = field(default_factory=Draws)
    ranks: Ranks | None = None
    matching: Callable[[Sequence[Pair], Sequence[Setting]], NDArray[np.bool_]] | None = None

    @property
    def renewed(self) -> bool:
        """Whether it takes the place of one that a change of the library has ended."""
        return self.ranks is not None and self.ranks.renewed

    def pair(self, items: Sequence[int]) -> Pair:
        """The content ids of two items."""
        return pair_of(self.contents[items[0]], self.contents[items[1]])

    def restore(self, answers: Answers, target: Target) -> Sample:
        """The sample with the answers to its draws.

        Answers about pairs that were not drawn stay out, except to count as false.
        """
        bottom_k = self.bottom_k
        strata = bottom_k.strata
        draws = self.draws
        pairs_ever = self.ranks.frame.pairs if self.ranks and self.links else strata.pairs
        sample = Sample(bottom_k, self.links, lost=pairs_ever - strata.pairs)

        def verdict(items: Items) -> Verdict:
            if answer := answers.get(self.pair(items)):
                note_doubts(sample, items, answer)
            return verdict_of(answer, similar_is_same=target.similar_is_same)

        limits = np.array([draws.drawn_to.get(name, -1.0) for name in strata.names.tolist()])
        for row in np.flatnonzero(bottom_k.rank <= limits[bottom_k.stratum]).tolist():
            sample.verdicts[row] = verdict(bottom_k.items(row))
        for items in self.items_of(list(draws.links)).values():
            sample.link_verdicts[items] = verdict(items)
        sample.false_labels = self._false_labels(answers, target)
        return sample

    def _false_labels(self, answers: Answers, target: Target) -> FalseLabels:
        strata = self.bottom_k.strata
        different = pairs_judged(Verdict.DIFFERENT, answers, similar_is_same=target.similar_is_same)
        here = self.items_of(different)
        if self.matching is None or not here:
            return FalseLabels.none(strata)
        codes = pair_codes(np.array(list(here.values())))
        return FalseLabels(codes, self.matching(list(here), strata.grid.settings))

    def items_of(self, pairs: Sequence[Pair]) -> dict[Pair, Items]:
        """The item numbers of each of the `pairs` whose files are both here."""
        item = self.contents.places_of({content for pair in pairs for content in pair})
        here = (pair for pair in pairs if pair[0] in item and pair[1] in item)
        return {(a, b): (min(item[a], item[b]), max(item[a], item[b])) for a, b in here}


def note_doubts(sample: Sample, items: Items, answer: Answer) -> None:
    """Tells the sample if that answer may yet get a second look, or was overturned by one."""
    if answer.may_be_doubted:
        sample.unconfirmed.add(items)
    if answer.overturns:
        sample.overturned.add(items)
