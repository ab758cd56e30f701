"""Asks the questions that a comparison of recipes needs, one stage of the sample after another."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from calib.calibration import standings
from calib.calibration.labelling import Journal, Progress
from calib.calibration.labels import Answer, Label, Pair, Source, Verdict, verdict_of
from calib.calibration.stages import Field, Stage
from calib.calibration.targets import Target

# A stage can settle the ranking once its duplicates allow this many false matches...
_FALSE_MATCHES, _FEWEST, _MOST = 5, 50, 500
# ...and with this many times as many, recipes that are still level are left so.
_PATIENCE = 2


class Contest:
    """A sitting of up to `budget` new questions. It stores answers alone: they imply the stage."""

    def __init__(
        self,
        field: Field,
        journal: Journal,
        *,
        target: Target,
        source: Source,
        budget: int | None = None,
        keep_going: bool = False,
    ) -> None:
        self._field, self._journal, self._target, self._source = field, journal, target, source
        self._budget, self._keep_going, self._asked = budget, keep_going, 0
        self._enough = min(max(_FALSE_MATCHES / max(1 - target.value, 1e-9), _FEWEST), _MOST)
        self._restore()

    @property
    def question(self) -> Pair | None:
        return None if self._row is None else self._field.pair(self._row)

    @property
    def progress(self) -> Progress:
        stage, settled = self._stage, self._stage.complete
        remaining = max(round(1.5 * self._enough) - stage.duplicates, 0) + 5 * len(stage.tallies)
        return Progress(
            asked=self._asked,
            labels=stage.answered.size,
            remaining=0 if settled else remaining,
            settled=settled,
            can_continue=not (settled and stage.depth == 1),
            message="The recipes are compared." if settled else "Comparing the recipes.",
        )

    def stage(self) -> Stage:
        """The stage to report: the deepest complete one, unless another has far more behind it.

        The labels of one recipe complete no stage, but can still show what the others reach.
        """
        if self._stage.complete:
            return self._stage
        stages = list(self._stages(self._verdicts, 0))
        best = stages[max(self._field.depths.index(self._stage.depth) - 1, 0)]
        backed = max(stages, key=standings.backing)
        return backed if standings.backing(backed) > 2 * standings.backing(best) else best

    def upcoming(self) -> list[Pair]:
        if self._row is None:
            return []
        pairs = []
        for verdict in (Verdict.SAME, Verdict.DIFFERENT):
            supposed = self._verdicts.copy()
            supposed[self._row] = verdict
            if not (stage := self._next(supposed, self._stage.depth)).complete:
                pairs.append(self._field.pair(stage.question()))
        return list(dict.fromkeys(pairs))

    def answer(self, label: Label) -> None:
        assert self._row is not None, "there is no question to answer"
        answer = Answer(label, self._source)
        self._journal.record({self._field.pair(self._row): answer}, {})
        self._verdicts[self._row] = verdict_of(answer, similar_is_same=self._target.similar_is_same)
        self._asked += 1
        self._advance(self._stage.depth)

    def undo(self) -> None:
        rows = {self._field.pair(row): row for row in self._stage.answered.tolist()}
        if (pair := self._journal.retract_last(rows)) is not None:
            self._asked = max(self._asked - 1, 0)
            self._restore()
            self._row = rows[pair]

    def keep_going(self) -> None:
        self._budget, self._keep_going = None, self._keep_going or self._stage.complete
        self._advance(0)

    def _restore(self) -> None:
        answers, similar_is_same = self._journal.answers(), self._target.similar_is_same
        self._verdicts = self._field.verdicts(answers, similar_is_same=similar_is_same)
        self._advance(0)

    def _advance(self, depth: float) -> None:
        self._stage = self._next(self._verdicts, depth)
        if self._stage.complete and depth:  # a later answer can have reopened an earlier stage
            self._stage = self._next(self._verdicts, 0)
        spent = self._budget is not None and self._asked >= self._budget
        self._row = None if spent or self._stage.complete else self._stage.question()

    def _next(self, verdicts: NDArray[np.int8], depth: float) -> Stage:
        """From `depth` on, the stage that needs answers; else the deepest that is complete."""
        settled = None
        for stage in self._stages(verdicts, depth):
            if not stage.complete:
                return settled or stage
            if settled or stage.depth == 1 or self._settles(stage):
                settled = stage
        assert settled is not None
        return settled

    def _settles(self, stage: Stage) -> bool:
        if self._keep_going or stage.duplicates < self._enough:
            return False
        return stage.duplicates >= _PATIENCE * self._enough or standings.measure(stage).clear

    def _stages(self, verdicts: NDArray[np.int8], start: float) -> Iterator[Stage]:
        depths = (depth for depth in self._field.depths if depth >= start)
        return (Stage.at(self._field, depth, verdicts, self._target.value) for depth in depths)
