"""The task that draws a sample as the planner chooses: to calibrate, or to count duplicates."""

from collections import abc
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.decision import checks_all, look_precise
from calib.calibration.tuning.labelled_same import labelled_same, same_pairs
from calib.calibration.tuning.limits import given_up
from calib.calibration.tuning.sample_reading import conclude
from calib.calibration.wording.progress import (
    CHECKING,
    COUNTING_MISSES,
    PURPOSES,
    STEPS,
    WIDENING,
    asking_message,
    ending_message,
    missed_count_message,
    no_pairs_message,
    pause_message,
)
from calib.collection.collection import Collection
from calib.core.rules.target import Target
from calib.labelling.labels import Answer, Answers, Label, Source, verdict_of
from calib.labelling.session import Progress
from calib.labelling.stored_sample import StoredSample, note_doubts
from calib.search.protocols import Pair
from calib.stats.certify import valley
from calib.stats.draws import Draws
from calib.stats.estimates import estimate
from calib.stats.far_sample import FarSample
from calib.stats.planner import Plan, plan, plan_rough_count
from calib.stats.sampling import Sample

_SAME = Answer(Label.SAME, Source.TRUTH, confirmed=True)
_DIFFERENT = Answer(Label.DIFFERENT, Source.TRUTH, confirmed=True)
# So few questions are not worth a pause.
_ALL_BUT_DONE = 15
# No pause is offered while a certificate finds less than this share, and misses this many pairs.
_LEAST_RECALL, _MISSED = 0.6, 10


class SamplingTask:
    """A `Task`. It goes on from the draws that are `stored`.

    `earlier` has the pairs that were asked before it, as for a fit. Its last message is as full as
    a verdict if it has the `collection` that the sample is of, and `far` gives the sample of its
    far pairs. With `most_labels`, it only counts duplicates, and stops at so many.
    """

    def __init__(
        self,
        stored: StoredSample,
        answers: Answers,
        target: Target,
        *,
        earlier: abc.Collection[Pair] = (),
        collection: Collection | None = None,
        far: Callable[[], FarSample | None] = lambda: None,
        most_labels: int | None = None,
    ) -> None:
        self.ranks = stored.ranks
        self.contents = stored.contents
        self.sample = stored.restore(answers, target)
        self._stored = stored
        self._answers = answers
        self._target = target
        self._earlier = earlier
        self._collection = collection
        self._far = far
        self._most_labels = most_labels
        self._false_links = set(stored.draws.false_links)
        self._plan = Plan()
        self._keep_going = False
        self._concluded: tuple[object, Conclusion | None] = (), None
        # The library has grown: drawing afresh costs fewer questions than filling the gaps.
        self._restart = self.sample.open().size > max(10, self.sample.answered().size // 4)
        if self._restart:
            self.sample = replace(stored, draws=Draws()).restore(answers, target)

    @property
    def question(self) -> Pair | None:
        return self._plan.items and self._stored.pair(self._plan.items)

    @property
    def standing(self) -> Plan:
        """What it would do next, unless told to keep going."""
        return plan(self.sample, self._target) if self._keep_going else self._plan

    def advance(self, *, keep_going: bool) -> Draws:
        self._keep_going = keep_going
        steps = self._draw(self.sample, self._plan)
        *taken, self._plan = steps
        lowest = self.sample.bottom_k
        pair = self._stored.pair
        names = lowest.strata.names
        rows = [step.row for step in taken if step.row is not None]
        false_links = {
            (setting, pair(items))
            for setting in {setting for step in steps for setting in step.linked}
            for items in self.sample.false_links(setting)
        }
        draws = Draws(
            drawn_to={int(names[lowest.stratum[row]]): float(lowest.rank[row]) for row in rows},
            seen={pair(step.items) for step in taken if step.items},
            links={pair(step.items) for step in taken if step.items and step.as_link},
            false_links=false_links - self._false_links,
            restart=self._restart,
        )
        self._false_links |= false_links
        self._restart = False
        return draws

    def upcoming(self) -> list[Pair]:
        pairs = []
        earlier = self._answers.get(self.question) if self.question else None
        for answer in (_SAME, _DIFFERENT) if self._plan.items else ():
            supposed = self.sample.copy()
            self._enter(
                supposed, self._plan, answer._replace(confirmed=bool(earlier)).after(earlier)
            )
            if items := self._draw(supposed, Plan())[-1].items:
                pairs.append(self._stored.pair(items))
        return list(dict.fromkeys(pairs))

    def ahead(self, supposed: Mapping[Pair, Label]) -> Iterator[Pair]:
        sample = self.sample.copy()
        step = self._plan
        given: dict[Pair, Answer] = {}
        while step.items:
            pair = self._stored.pair(step.items)
            if pair in supposed:
                given[pair] = Answer(supposed[pair], Source.PERSON, confirmed=True)
            elif pair in self._answers:  # a recheck, which comes singly
                given[pair] = self._answers[pair]._replace(confirmed=True)
            elif pair not in given:
                given[pair] = _likely(sample, step)
                yield pair
            self._enter(sample, step, given[pair])
            step = self._draw(sample, Plan())[-1]

    def answered(self) -> list[Pair]:
        return list(
            dict.fromkeys([*self._earlier, *map(self._stored.pair, self.sample.answered_items())])
        )

    def progress(self, asked: int) -> Progress:
        settled = self._plan.items is None
        optional = self._is_optional()
        counts_misses = self._most_labels is not None
        step = WIDENING if counts_misses or self._plan.certified is not None else CHECKING
        return Progress(
            asked=asked,
            labels=len(self.answered()) if self._earlier else self.sample.labels,
            remaining=0 if settled else max(self._plan.remaining, self._plan.for_curve, 1),
            settled=settled,
            can_continue=bool((self.sample.frontier()[0] >= 0).any()),
            message=self._message(optional=optional),
            optional=optional,
            before_pause=self._before_pause(),
            steps=self._steps(),
            step=step,
            purpose=COUNTING_MISSES if counts_misses else PURPOSES[step],
        )

    def _steps(self) -> tuple[str, ...]:
        if self._target.kind != "precision" and self._most_labels is None:
            return ()
        was_fitted = self._collection is not None and self._collection.weights is not None
        return STEPS if was_fitted else STEPS[1:]

    def _before_pause(self) -> int | None:
        """The questions until a pause is likely to be offered. None if there will be none."""
        step = self._plan
        has_hope = step.certified is not None or step.aim is not None
        if has_hope and step.pressing and step.remaining - step.to_aim > _ALL_BUT_DONE:
            return max(step.urgent, 1)
        return None

    def _is_optional(self) -> bool:
        """Whether there is a certificate that a person may well be content with."""
        step = self._plan
        if step.certified is None or not step.optional or step.remaining <= _ALL_BUT_DONE:
            return False
        curve = estimate(self.sample, only=step.certified)
        found, recall = curve.duplicates[step.certified], curve.recall.value[step.certified]
        return not (0 < recall < _LEAST_RECALL and found / recall - found >= _MISSED)

    def _draw(self, sample: Sample, step: Plan) -> list[Plan]:
        """Draws into `sample`, from `step` on, until a pair has no answer. That plan comes last."""
        steps = []
        if step.items is None:
            step = self._next_step(sample)
        while step.items and (answer := self._answers.get(self._stored.pair(step.items))):
            if step.doubted and answer.may_be_doubted:
                break
            self._enter(sample, step, answer)
            steps.append(step)
            step = self._next_step(sample)
        return [*steps, step]

    def _next_step(self, sample: Sample) -> Plan:
        if self._most_labels is not None:
            return plan_rough_count(sample, labels=self._most_labels)
        return plan(sample, self._target, keep_going=self._keep_going)

    def _enter(self, sample: Sample, step: Plan, answer: Answer) -> None:
        assert step.items is not None
        verdict = verdict_of(answer, similar_is_same=self._target.similar_is_same)
        if step.row is not None:
            sample.verdicts[step.row] = verdict
        elif step.as_link:
            sample.link_verdicts[step.items] = verdict
        else:
            sample.revise({step.items}, verdict)
        note_doubts(sample, step.items, answer)

    def _message(self, *, optional: bool) -> str:
        step, sample, target = self._plan, self.sample, self._target
        grid = sample.bottom_k.strata.grid
        if self._most_labels is not None:
            return missed_count_message(step.remaining)
        if not sample.bottom_k.rank.size:
            return no_pairs_message(grid, target)
        if step.items is None:
            conclusion = self._conclusion(key=step)
            curve = conclusion.curve if conclusion else estimate(sample)
            hopeful = bool(look_precise(sample, curve, None, target).size)
            return ending_message(step, grid, target, conclusion=conclusion, hopeful=hopeful)
        if optional:
            return pause_message(
                step, grid, target, conclusion=self._conclusion(key=step.certified)
            )
        few_pairs = checks_all(sample, step, target)
        return asking_message(
            step, grid, target, renewed=self._stored.renewed, checks_all=few_pairs
        )

    def _conclusion(self, *, key: object) -> Conclusion | None:
        """What the sample shows. An open view asks often, so it is kept while `key` stays."""
        if self._collection is None or self._concluded[0] == key:
            return self._concluded[1]
        sample, target = self.sample, self._target
        known = labelled_same(self._stored, same_pairs(self._collection, self._answers, target))
        conclusion = conclude(self._collection, sample, target, known=known, far=self._far())
        is_settled = self._plan.items is None
        if is_settled and (
            limit := given_up(sample, conclusion.curve, self._plan.certified, target)
        ):
            conclusion = replace(conclusion, limits=[*conclusion.limits, limit])
        self._concluded = key, conclusion
        return conclusion


def _likely(sample: Sample, step: Plan) -> Answer:
    """The answer that most of its allocation group has had, or that its place promises."""
    if step.row is None:
        return _SAME
    strata, stratum = sample.bottom_k.strata, sample.bottom_k.stratum[step.row]
    group = strata.allocations[strata.allocation[stratum]]
    asked, same = (group @ tally for tally in sample.tally())
    is_near = strata.candidates.size and strata.covers[valley(strata) or 0, stratum]
    return _SAME if 2 * same + is_near > asked else _DIFFERENT
