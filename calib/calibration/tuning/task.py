"""The task that draws a sample as the planner chooses: to calibrate, or to count duplicates."""

from collections import abc
from collections.abc import Iterator, Mapping
from dataclasses import replace

from calib.calibration.searched import Searched
from calib.calibration.tuning.labelled_same import labelled_same
from calib.calibration.tuning.limits import Limit, find_limits, look_precise
from calib.calibration.tuning.notes import checking_all, costs
from calib.calibration.tuning.shortfall import loses_much
from calib.collection.collection import Collection
from calib.labelling.labels import Answer, Answers, Label, Source, verdict_of
from calib.labelling.session import Progress
from calib.labelling.slips import SECOND_LOOK
from calib.labelling.stored_sample import StoredSample, note_doubts
from calib.search.protocols import Pair
from calib.stats.certify import flattest
from calib.stats.draws import Draws
from calib.stats.estimates import Curve, estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.planner import Plan, plan
from calib.stats.sampling import Sample
from calib.stats.targets import Target

_SAME, _DIFFERENT = (
    Answer(own, Source.TRUTH, confirmed=True) for own in (Label.SAME, Label.DIFFERENT)
)
# So few questions are not worth a pause.
_ALL_BUT_DONE = 15


class SamplingTask:
    """A `Task`. It goes on from the draws that are `stored`.

    If other tasks came before it, `earlier` has the pairs that they asked, and `why` its reason.
    Unless it is the `last`, what is left of it is never optional. Its last message is as full as a
    verdict if it has the `collection` that the sample is of.
    """

    def __init__(
        self,
        stored: StoredSample,
        answers: Answers,
        target: Target,
        earlier: abc.Collection[Pair] = (),
        why: str = "",
        *,
        last: bool = True,
        collection: Collection | None = None,
    ) -> None:
        self._collection = collection
        self._ended: tuple[Plan, str] | None = None
        self._paused_limits: dict[int | None, list[str]] = {}
        self._earlier, self._why, self._last = earlier, why, last
        self.ranks, self.contents = stored.ranks, set(stored.contents)
        self._stored, self._answers, self._target = stored, answers, target
        self._false_links = set(stored.draws.false_links)
        self.sample = stored.restore(answers, target)
        # The library has grown: drawing afresh costs fewer questions than filling the gaps.
        self._restart = self.sample.open().size > max(10, self.sample.answered().size // 4)
        if self._restart:
            self.sample = replace(stored, draws=Draws()).restore(answers, target)
        self._plan, self._keep_going = Plan(), False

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
        lowest, pair = self.sample.bottom_k, self._stored.pair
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
        sample, step, given = self.sample.copy(), self._plan, dict[Pair, Answer]()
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
        settled, optional = self._plan.items is None, self._is_optional()
        return Progress(
            asked=asked,
            labels=len(self.answered()) if self._earlier else self.sample.labels,
            remaining=0 if settled else max(self._plan.remaining, 1),
            settled=settled,
            can_continue=bool((self.sample.frontier()[0] >= 0).any()),
            message=f"{'' if self._plan.doubted else self._why} {self._message(optional)}".lstrip(),
            optional=optional,
        )

    def _is_optional(self) -> bool:
        now = self._plan
        if not (self._last and now.optional and now.remaining > _ALL_BUT_DONE):
            return False
        assert now.certified is not None
        return not loses_much(estimate(self.sample, only=now.certified), now.certified)

    def _draw(self, sample: Sample, step: Plan) -> list[Plan]:
        """Draws into `sample`, from `step` on, until a pair has no answer. That plan comes last."""
        steps = []
        if step.items is None:
            step = plan(sample, self._target, keep_going=self._keep_going)
        while step.items and (answer := self._answers.get(self._stored.pair(step.items))):
            if step.doubted and answer.may_be_doubted:
                break
            self._enter(sample, step, answer)
            steps.append(step)
            step = plan(sample, self._target, keep_going=self._keep_going)
        return [*steps, step]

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

    def _message(self, optional: bool) -> str:
        certified, aim, more = self._plan.certified, self._plan.aim, self._plan.remaining
        bottom_k, grid = self.sample.bottom_k, self.sample.bottom_k.strata.grid
        if not bottom_k.rank.size and self._target.kind == "count":
            return "The second opinion has no pairs to add: there is nothing to label."
        if not bottom_k.rank.size:
            return f"No two {grid.noun} lie within {grid.extent}: there is nothing to label."
        held = ""
        if certified is not None:
            held = f"{grid.settings[certified]} is certified for {self._target}. "
        if self._plan.items is None:
            if self._ended is None or self._ended[0] is not self._plan:  # an open view asks often
                self._ended = self._plan, self._ending(held)
            return self._ended[1]
        if optional:
            return self._pause(held)
        if self._plan.doubted:
            return SECOND_LOOK
        goal = f"a {'better ' * bool(held)}certificate"
        held += "The library has changed, so this is a new sample. " * self._stored.renewed
        if self._plan.first_look:
            return (
                f"{held}Taking a first look at each {'cutoff' if grid.by_pixels else 'distance'}."
            )
        if aim is not None:  # naming it would tell how close the next pair is
            goal += ", which shows that a threshold is precise enough" * (not held)
            trying = f"Trying for {goal}: about {self._plan.to_aim:,} more."
            return f"{held}{trying} {checking_all(self.sample, self._plan)}".strip()
        doing = "Counting" if self._target.kind == "count" else "Filling in the curve"
        return f"{held}{doing}" + (f": about {more:,} more." if more else ".")

    def _pause(self, held: str) -> str:
        gain = "" if self._plan.aim is None else "may find more duplicates, and "
        offer = f"{held}About {self._plan.remaining:,} more labels {gain}would fill in the curve."
        # Whoever goes on sees this after every answer, so the limits are looked for only once.
        if (certified := self._plan.certified) not in self._paused_limits:
            self._paused_limits[certified] = self._limits(self._curve(), certified)
        return " ".join([offer, *self._paused_limits[certified]])

    def _ending(self, held: str) -> str:
        sample, certified, target = self.sample, self._plan.certified, self._target
        if target.kind == "count":
            return f"Labelling for {target} is done."
        curve = self._curve()
        if target.kind != "precision":
            limits = self._limits(curve, target.best(curve))
            return " ".join([f"Labelling for {target} is done.", *limits])
        notes = costs(curve, FilePrecision(sample), certified, target)
        if self._collection and certified is not None:
            notes.append(Searched.by_sample(self._collection.recipe, curve.grid).text)
        limits = self._limits(curve, certified) + self._given_up(curve)
        if certified is not None:
            return held + " ".join([*notes, *(limits or ["Labelling is done."])])
        part = "cutoff" if curve.grid.by_pixels else "threshold"
        hopeful = look_precise(sample, curve, None, target).size
        verdict = "is certified for" if hopeful else "looks able to reach"
        return " ".join([f"No {part} {verdict} {target}.", *notes, *limits])

    def _curve(self) -> Curve:
        if self._collection is None:
            return estimate(self.sample)
        known = labelled_same(self._collection, self._stored, self._answers, self._target)
        return estimate(self.sample, known=known)

    def _limits(self, curve: Curve, setting: int | None) -> list[str]:
        if self._collection is None:
            return []
        limits = find_limits(self._collection, self.sample, curve, setting, self._target)
        return [limit.text() for limit in limits]

    def _given_up(self, curve: Curve) -> list[str]:
        """Says so if only the cost in labels ended the pursuit of a far better setting."""
        precise = look_precise(self.sample, curve, self._plan.certified, self._target)
        if self._collection is None or not precise.size:
            return []
        if (hope := plan(self.sample, self._target, keep_going=True)).aim not in precise:
            return []
        assert hope.aim is not None
        command = f"calib label{self._collection.flags}{self._target.options} --keep-going"
        effect = (
            f"{curve.grid.settings[hope.aim]} looks precise enough, but showing that may take "
            f"{hope.to_aim:,} more labels, which is more than calib asks for by itself."
        )
        return [Limit(effect, step=f"`{command}` goes on.").text()]


def _likely(sample: Sample, step: Plan) -> Answer:
    """The answer that most of its allocation group has had, or that its place promises."""
    if step.row is None:
        return _SAME
    strata, stratum = sample.bottom_k.strata, sample.bottom_k.stratum[step.row]
    asked, same = (strata.allocations[strata.allocation[stratum]] @ own for own in sample.tally())
    near = strata.covers[flattest(strata) or 0, stratum]
    return _SAME if 2 * same + near > asked else _DIFFERENT
