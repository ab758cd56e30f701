"""The task that fits a two-part rule's weights: it asks about the pairs that they know least."""

from collections.abc import Collection as Pairs

import numpy as np

from calib.collection.collection import Collection
from calib.core.arrays import Floats
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS, WEIGHT_SPREADS, Weights
from calib.labelling.labels import Answers, pair_of, verdict_of
from calib.labelling.session import Progress
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.fitting import doubts, fit_weights
from calib.stats.targets import Target
from calib.stats.verdict import Verdict
from calib.store.fits import Fit

# The labels that it wants beyond those of the plain sample, unless none would tell this much.
_QUESTIONS, _LEAST_DOUBT = 40, 0.05
# Questions are chosen among at most this many pairs.
_POOL = 50_000
# A guess at the labels that certifying then takes.
_TO_CERTIFY = 150
_START, _SPREAD = np.array(STARTING_WEIGHTS, float), np.array(WEIGHT_SPREADS, float)


class FitTask:
    """A `Task`. It draws nothing, since the labels imply its next question.

    Every label of a pair within `radius` counts. `earlier` has those of the plain sample.
    """

    ranks = None

    def __init__(
        self,
        own: Collection,
        radius: int,
        answers: Answers,
        target: Target,
        earlier: Pairs[Pair],
        why: str,
    ) -> None:
        self._radius, self._answers, self._target, self.why = radius, answers, target, why
        self._contents, self._earlier = own.catalog.contents, set(earlier)
        self.contents = items = {content: item for item, content in enumerate(self._contents)}
        pairs, _, _, features = own.proposals.within(radius)
        compared = np.isfinite(features).all(axis=1)
        self._pairs, self._features = pairs[compared], features[compared]
        here = [[items[a], items[b]] for a, b in answers if a in items and b in items]
        known = np.isin(pair_codes(self._pairs), pair_codes(np.array(here).reshape(-1, 2)))
        self._labelled: list[int] = np.flatnonzero(known).tolist()
        rest = np.flatnonzero(~known)
        self._pool = rest[:: -(-rest.size // _POOL) or 1]
        self._row: int | None = None

    @property
    def question(self) -> Pair | None:
        return None if self._row is None else self._pair(self._row)

    @property
    def fit(self) -> Fit:
        weights = self._weights(self._labelled, self._same).round(2) + 0.0
        return Fit(Weights(*weights.tolist()), self._radius, len(self._labelled))

    def advance(self, *, keep_going: bool) -> Draws:
        if self._row is not None:
            self._labelled.append(self._row)
        self._row = self._next(self._labelled, self._same)
        return Draws()

    def upcoming(self) -> list[Pair]:
        if self._row is None:
            return []
        rows = (self._next([*self._labelled, self._row], [*self._same, s]) for s in (True, False))
        return [self._pair(row) for row in dict.fromkeys(rows) if row is not None]

    def answered(self) -> set[Pair]:
        return self._earlier | set(map(self._pair, self._labelled))

    def progress(self, asked: int) -> Progress:
        left = self._left(self._labelled)
        message = f"{self.why} Learning what copies look like here: about {left:,} more."
        return Progress(asked, len(self.answered()), left + _TO_CERTIFY, False, True, message)

    @property
    def _same(self) -> list[bool]:
        similar = self._target.similar_is_same
        answers = (self._answers[self._pair(row)] for row in self._labelled)
        return [verdict_of(own, similar_is_same=similar) is Verdict.SAME for own in answers]

    def _left(self, labelled: list[int]) -> int:
        return _QUESTIONS - sum(self._pair(row) not in self._earlier for row in labelled)

    def _next(self, labelled: list[int], same: list[bool]) -> int | None:
        pool = np.setdiff1d(self._pool, labelled, assume_unique=True)
        if self._left(labelled) <= 0 or not pool.size:
            return None
        weights = self._weights(labelled, same)
        doubt = doubts(self._features[pool], self._features[labelled], weights, _SPREAD)
        return int(pool[doubt.argmax()]) if doubt.max() >= _LEAST_DOUBT else None

    def _weights(self, labelled: list[int], same: list[bool]) -> Floats:
        return fit_weights(self._features[labelled], np.array(same, np.bool_), _START, _SPREAD)

    def _pair(self, row: int) -> Pair:
        return pair_of(*(self._contents[item] for item in self._pairs[row].tolist()))
