"""What a stored certificate states, by the answers that it rests on as they are now."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from calib.labelling.labels import Answer, Answers, Label, Source, verdict_of
from calib.search.protocols import Pair
from calib.stats.certify import allowed_false
from calib.stats.over_time import RankedPairs, Run, TopUpTest
from calib.stats.sampling import slip_rate
from calib.stats.verdict import Verdict
from calib.store.certificates import Certificate


@dataclass(frozen=True, eq=False)
class Statement:
    """A `certificate` with the store's `answers`, those about files that are gone included.

    A top-up can ask only about the files that are among the `contents`.
    """

    certificate: Certificate
    answers: Answers
    contents: Container[bytes]

    @cached_property
    def runs(self) -> tuple[Run, Run]:
        """The answers about its matches, and those about its links."""
        return self._run(self.certificate.matches), self._run(self.certificate.links)

    @cached_property
    def question(self) -> Pair | None:
        """The pair that an unfinished top-up asks about next."""
        wanted = (pair for test in self._top_up_tests for pair in test.next_pairs())
        return next(filter(self._can_be_asked, wanted), None)

    def questions_ahead(self, supposed: Answers) -> Iterator[Pair]:
        """The questions that would follow the `supposed` answers, if each were answered same."""
        answers = {**self.answers, **supposed}
        while question := replace(self, answers=answers).question:
            yield question
            answers[question] = Answer(Label.SAME, Source.TRUTH)

    @property
    def answered_new(self) -> list[Pair]:
        """The new pairs that a top-up has its answers about."""
        runs = (test.new for test in self._top_up_tests)
        return list(dict.fromkeys(pair for run in runs for pair in run.answered.pairs))

    @property
    def answered(self) -> list[Pair]:
        """The pairs whose answers it rests on."""
        in_runs = (pair for run in self.runs for pair in run.answered.pairs)
        return list(dict.fromkeys([*in_runs, *self.answered_new]))

    @cached_property
    def most_false(self) -> list[int]:
        """The most false matches, and then the most false links, with 95% confidence."""
        if self._top_up_tests:
            return [test.most_false for test in self._top_up_tests]
        return list(map(self._most_false_as_issued, self.runs))

    @property
    def precisions(self) -> tuple[float, float]:
        """The least precision of its matches, and that of its links."""
        of_matches, of_links = (
            1 - false / max(run.ranked.size, 1)
            for run, false in zip(self.runs, self.most_false, strict=True)
        )
        return of_matches, of_links

    def holds(self, margin: float) -> bool:
        """Whether it is finished, and shows its target to within the `margin`."""
        floor = self.certificate.precision - margin
        return self.question is None and min(self.precisions) >= floor - 1e-9

    @cached_property
    def _top_up_tests(self) -> list[TopUpTest]:
        """That of its matches and that of its links. A first certificate has none."""
        certificate = self.certificate
        return [
            TopUpTest(whole, self._run(addition.new), addition, precision=certificate.precision)
            for whole, addition in zip(self.runs, certificate.additions, strict=False)
        ]

    def _most_false_as_issued(self, run: Run) -> int:
        certificate = self.certificate
        if self._was_corrected:
            return run.most_false(certificate.precision)
        allowed = allowed_false(np.array(run.ranked.size), certificate.precision)
        return min(int(allowed), run.not_same)

    @property
    def _was_corrected(self) -> bool:
        """Whether an answer that a first certificate rests on was withdrawn, or is now worse."""
        lacking = any(run.is_false.size < len(run.ranked.pairs) for run in self.runs)
        return lacking or sum(run.false for run in self.runs) > self.certificate.false_answers

    def _run(self, ranked: RankedPairs) -> Run:
        answers = [
            self.answers[pair] for pair in takewhile(self.answers.__contains__, ranked.pairs)
        ]
        similar_is_same = self.certificate.similar_is_same
        verdicts = np.array([verdict_of(each, similar_is_same=similar_is_same) for each in answers])
        overturned = sum(answer.overturns for answer in answers)
        return Run(
            ranked,
            is_false=verdicts != Verdict.SAME,
            by_pixels=self.certificate.rule.weights is not None,
            slip_rate=slip_rate(overturned, labels=len(answers)),
        )

    def _can_be_asked(self, pair: Pair) -> bool:
        return pair not in self.answers and all(content in self.contents for content in pair)
