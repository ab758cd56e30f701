"""The task that fits a verifier's weights: it asks about the pairs that they know least."""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import islice

import numpy as np

from calib.calibration.wording.progress import LEARNING, PURPOSES, STEPS, fitting_message
from calib.collection.collection import Collection
from calib.core.rules.target import Target
from calib.core.verifiers.pixels.similarity import (
    STARTING_WEIGHTS,
    WEIGHT_SPREADS,
    Weights,
    have_common_part,
)
from calib.labelling.labels import Answer, Answers, Label, Source, pair_of, verdict_of
from calib.labelling.session import Progress
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.fitting import Belief
from calib.stats.verdict import Verdict
from calib.store.fits import Fit

# Questions come in rounds of this many, so that a round fits on a contact sheet.
_ROUND = 8
# It asks a question for each percent of the duplicates that is still unclear, within these
# limits. Weights can be sure of themselves and wrong, until some more answers have tried them.
_FEWEST_QUESTIONS = 32
_MOST_QUESTIONS = 64
# Questions are chosen among at most this many pairs.
_POOL = 50_000
# Guesses, for the progress bar: the questions of a fit, and the labels that certifying then takes.
_USUAL_QUESTIONS = 32
_TO_CERTIFY = 110
# A contact sheet is filled from at most this many of the likeliest questions of a round.
_SHEET_REACH = 64
_PRIOR = Belief.prior(np.array(STARTING_WEIGHTS, float), np.array(WEIGHT_SPREADS, float))


class FitTask:
    """A `Task` among the pairs that are proposed within `radius`. It draws nothing.

    Only the answers to its own questions count, and a stored answer serves if there is one. So the
    weights follow from the library alone, and know nothing of the ranks that then test them.
    A sample chooses its second looks by those ranks, so an overturned answer counts as first given.
    """

    ranks = None

    def __init__(
        self, collection: Collection, radius: int, answers: Answers, target: Target
    ) -> None:
        self._radius = radius
        self._answers = answers
        self._similar_is_same = target.similar_is_same
        self._fits = collection.fits
        self._contents = collection.catalog.contents
        self.contents = set(self._contents)
        proposed = collection.proposals.within(radius)
        compared = np.flatnonzero(have_common_part(proposed.features))
        pool = compared[:: -(-compared.size // _POOL) or 1]
        self._pairs = proposed.pairs[pool]
        self._features = proposed.features[pool]
        self._beliefs = [_PRIOR]  # at the start, and after each round
        self._fitted: list[int] = []
        self._round = self._next_round()

    @property
    def question(self) -> Pair | None:
        return next(self._unanswered(), None)

    @property
    def fit(self) -> Fit:
        """The weights so far. They are rounded, so that a config can show them in full."""
        weights = Weights(*(self._belief.weights.round(2) + 0.0).tolist())
        return Fit(
            weights,
            self._radius,
            labels=len(self._fitted),
            duplicates=sum(map(self._is_same, self._fitted)),
            pictures=len(self._contents),
        )

    def freeze(self) -> Fit:
        """Stores the finished fit, and gives the one that then holds.

        Unless an answer was "similar", it also serves for the other way of counting those.
        """
        labels = {self._answers[pair].label for pair in self.answered()}
        if Label.SIMILAR not in labels:
            self._fits.save(self.fit, similar_is_same=not self._similar_is_same)
        return self._fits.save(self.fit, similar_is_same=self._similar_is_same)

    def advance(self, *, keep_going: bool) -> Draws:
        while self._round and self.question is None:
            self._fitted += self._round
            same = np.array(list(map(self._is_same, self._fitted)), np.bool_)
            self._beliefs.append(_PRIOR.fitted(self._features[self._fitted], same))
            self._round = self._next_round()
        return Draws()

    def upcoming(self) -> list[Pair]:
        return list(islice(self._unanswered(), 1, 2))

    def ahead(self, supposed: Mapping[Pair, Label]) -> Iterator[Pair]:
        """The rest of the round that those labels lead to, and then the likeliest after it."""
        later = copy(self)
        waiting = {pair: Answer(label, Source.PERSON) for pair, label in supposed.items()}
        later._answers = {**waiting, **self._answers}
        later._beliefs = list(self._beliefs)
        later._fitted = list(self._fitted)
        later.advance(keep_going=False)
        pairs = map(self._pair, later._most_telling())
        return (pair for pair in pairs if pair not in later._answers)

    def answered(self) -> list[Pair]:
        pairs = map(self._pair, [*self._fitted, *self._round])
        return [pair for pair in pairs if pair in self._answers]

    def within_reach(self) -> set[Pair]:
        """Its questions so far, and the pairs that may have filled their contact sheets."""
        rows = set(self._fitted)
        unasked = np.ones(len(self._pairs), np.bool_)
        for number, belief in enumerate(self._beliefs[:-1]):
            unasked[self._fitted[: number * _ROUND]] = False
            rows.update(islice(belief.most_telling(self._features, unasked=unasked), _SHEET_REACH))
        return set(map(self._pair, rows))

    def progress(self, asked: int) -> Progress:
        labels = len(self.answered())
        usual = min(_USUAL_QUESTIONS, len(self._pairs))
        questions = max(len(self._fitted) + len(self._round), usual)
        left = questions - labels
        return Progress(
            asked=asked,
            labels=labels,
            remaining=left + min(_TO_CERTIFY, len(self._pairs) - questions),
            settled=False,
            can_continue=True,
            message=fitting_message(left),
            steps=STEPS,
            step=LEARNING,
            purpose=PURPOSES[LEARNING],
        )

    @property
    def _belief(self) -> Belief:
        return self._beliefs[-1]

    def _next_round(self) -> list[int]:
        """The rows to ask about next. There are none once the fit is good enough."""
        if self._fitted:
            percent_unclear = 100 * self._belief.unclear_share(self._features)
            if len(self._fitted) >= np.clip(percent_unclear, _FEWEST_QUESTIONS, _MOST_QUESTIONS):
                return []
        return list(islice(self._most_telling(), _ROUND))

    def _most_telling(self) -> Iterator[int]:
        unasked = np.ones(len(self._pairs), np.bool_)
        unasked[self._fitted] = False
        return self._belief.most_telling(self._features, unasked=unasked)

    def _unanswered(self) -> Iterator[Pair]:
        return (pair for pair in map(self._pair, self._round) if pair not in self._answers)

    def _is_same(self, row: int) -> bool:
        answer = self._answers[self._pair(row)]
        verdict = verdict_of(answer, similar_is_same=self._similar_is_same)
        return verdict is Verdict.SAME and not answer.overturns

    def _pair(self, row: int) -> Pair:
        first, second = self._pairs[row].tolist()
        return pair_of(self._contents[first], self._contents[second])
