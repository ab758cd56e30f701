"""The task that draws a sample as the planner chooses: to calibrate, or to count duplicates."""

from collections.abc import Collection
from dataclasses import replace

from calib.analyses.tuning.notes import costs
from calib.labelling.labels import Answers, verdict_of
from calib.labelling.session import Progress
from calib.labelling.stored_sample import StoredSample
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.estimates import estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.planner import Plan, plan
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.stats.verdict import Verdict


class SamplingTask:
    """A `Task`. It goes on from the draws that are `stored`.

    If other tasks came before it, `earlier` has the pairs that they asked, and `why` its reason.
    """

    def __init__(
        self,
        stored: StoredSample,
        answers: Answers,
        target: Target,
        earlier: Collection[Pair] = (),
        why: str = "",
    ) -> None:
        self._earlier, self._why = earlier, why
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
            links={pair(step.items) for step in taken if step.items and step.row is None},
            false_links=false_links - self._false_links,
            restart=self._restart,
        )
        self._false_links |= false_links
        self._restart = False
        return draws

    def upcoming(self) -> list[Pair]:
        pairs = []
        for verdict in (Verdict.SAME, Verdict.DIFFERENT) if self._plan.items else ():
            supposed = self.sample.copy()
            _enter(supposed, self._plan, verdict)
            if items := self._draw(supposed, Plan())[-1].items:
                pairs.append(self._stored.pair(items))
        return list(dict.fromkeys(pairs))

    def answered(self) -> list[Pair]:
        return list(
            dict.fromkeys([*self._earlier, *map(self._stored.pair, self.sample.answered_items())])
        )

    def progress(self, asked: int) -> Progress:
        settled = self._plan.items is None
        return Progress(
            asked=asked,
            labels=len(self.answered()) if self._earlier else self.sample.labels,
            remaining=0 if settled else max(self._plan.remaining, 1),
            settled=settled,
            can_continue=bool((self.sample.frontier()[0] >= 0).any()),
            message=f"{self._why} {self._message()}".lstrip(),
        )

    def _draw(self, sample: Sample, step: Plan) -> list[Plan]:
        """Draws into `sample`, from `step` on, until a pair has no answer. That plan comes last."""
        steps = []
        if step.items is None:
            step = plan(sample, self._target, keep_going=self._keep_going)
        while step.items and (answer := self._answers.get(self._stored.pair(step.items))):
            _enter(sample, step, verdict_of(answer, similar_is_same=self._target.similar_is_same))
            steps.append(step)
            step = plan(sample, self._target, keep_going=self._keep_going)
        return [*steps, step]

    def _message(self) -> str:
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
            return self._ending(held)
        if self._plan.exploring:
            why = "The library has changed, so this is a new sample. " * self._stored.renewed
            place = "cutoff" if grid.two_part else "distance"
            return f"{held}{why}Taking a first look at each {place}."
        if aim is not None:  # naming it would tell how close the next pair is
            return f"{held}Trying for a {'better ' * bool(held)}certificate: about {more:,} more."
        doing = "Counting" if self._target.kind == "count" else "Filling in the curve"
        return f"{held}{doing}" + (f": about {more:,} more." if more else ".")

    def _ending(self, held: str) -> str:
        if self._target.kind != "precision":
            return f"Labelling for {self._target} is done."
        sample, certified = self.sample, self._plan.certified
        notes = costs(estimate(sample), FilePrecision(sample), certified, self._target)
        if certified is None:
            part = "cutoff" if sample.bottom_k.strata.grid.two_part else "threshold"
            return " ".join([f"No {part} looks able to reach {self._target}.", *notes])
        return f"{held}{' '.join(notes)} Labelling is done."


def _enter(sample: Sample, step: Plan, verdict: Verdict) -> None:
    assert step.items is not None
    if step.row is None:
        sample.link_verdicts[step.items] = verdict
    else:
        sample.verdicts[step.row] = verdict
