"""The task that keeps a certificate up: it asks about some of the new matches, or about nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from calib.calibration.certificates.coverage import Coverage, coverage_of
from calib.calibration.certificates.issuing import begin_top_up
from calib.calibration.certificates.statement import Statement
from calib.calibration.wording import certificates as wording
from calib.calibration.wording.progress import TOPPING_UP
from calib.collection.samples import Samples
from calib.labelling.labels import Answer, Answers, Label, Source
from calib.labelling.session import Progress
from calib.search.protocols import Pair
from calib.stats.draws import Draws


class TopUpTask:
    """A `Task` for a rule that was certified before the library changed.

    It `gives_way` to a full calibration if a top-up falls short, or if it is told to keep going.
    """

    def __init__(self, coverage: Coverage, answers: Answers, *, seed: int) -> None:
        self._coverage = coverage
        self._answers = answers
        self._collection = coverage.pairs.collection
        self._statement: Statement | None = None
        self._remaining: int | None = None  # an open view asks for it often
        self.contents = self._collection.catalog.items
        self.ranks = Samples(self._collection, seed=seed).open().ranks
        self.gives_way = False

    @property
    def question(self) -> Pair | None:
        return self._statement.question if self._statement and not self.gives_way else None

    def advance(self, *, keep_going: bool) -> Draws:
        self.gives_way = keep_going
        self._remaining = None
        if self._statement:
            self._statement = replace(self._statement)  # which reads the answers again
        while not (self.gives_way or self.question or self._catch_up()):
            assert self.ranks is not None
            begin_top_up(self._coverage, seed=self.ranks.seed)
        return Draws()

    def upcoming(self) -> list[Pair]:
        return list(islice(self.ahead({}), 1, 2))

    def ahead(self, supposed: Mapping[Pair, Label]) -> Iterator[Pair]:
        if self._statement and not self.gives_way:
            answers = {pair: Answer(label, Source.PERSON) for pair, label in supposed.items()}
            yield from self._statement.questions_ahead(answers)

    def answered(self) -> list[Pair]:
        if self._statement:
            return self._statement.answered_new
        in_force = self._coverage.statement
        return in_force.answered_new or in_force.answered

    def progress(self, asked: int) -> Progress:
        if self._remaining is None:
            self._remaining = sum(1 for _ in self.ahead({}))
        remaining = self._remaining
        return Progress(
            asked=asked,
            labels=len(self.answered()),
            remaining=remaining,
            settled=not remaining,
            can_continue=True,
            message=wording.top_up_message(self._coverage, remaining=remaining),
            purpose=TOPPING_UP,
        )

    def _catch_up(self) -> bool:
        """Reads the rule's certificates again. It gives False if a new top-up is due."""
        before = self._coverage
        coverage = coverage_of(
            before.rule, self._collection, margin=before.margin, answers=self._answers
        )
        if coverage is None or coverage.fell_short:
            self.gives_way = True
            return True
        self._coverage = coverage
        later = coverage.later_top_up
        self._statement = later if later and later.question else None
        return coverage.holds or self._statement is not None
