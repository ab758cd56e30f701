"""Leads a library's labelling: the hash alone, and if that falls short, a two-part rule."""

from collections.abc import Callable

from calib.calibration.tuning.fitting import FitTask
from calib.calibration.tuning.shortfall import falls_short, is_worthwhile, why_two_parts, with_alpha
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.errors import BadInput, warn
from calib.labelling.labels import Answers
from calib.labelling.session import Task
from calib.labelling.stored_sample import StoredSample
from calib.stats.estimates import estimate
from calib.stats.planner import Plan, plan
from calib.stats.targets import Target
from calib.store.fits import Fit, read_fits, save_fit, save_hash_only


class Calibration:
    """Gives a session its tasks. `current` gives the collection as it is at each call."""

    def __init__(self, current: Callable[[], Collection], target: Target, seed: int) -> None:
        self._current, self._target, self._seed = current, target, seed
        if (own := current()).takes_verifier:
            save_hash_only(own.catalog.database, target.hash_only)

    def open_task(self, answers: Answers) -> Task:
        self._own, self._answers, target = (own := self._current()), answers, self._target
        self._may_go_on = own.takes_verifier and not target.hash_only
        self._plain_target = with_alpha(own, target) if self._may_go_on else target
        fit = self._stored_fit() if self._may_go_on else None
        begun = self._open(fit) if fit and own.under(fit.weights).is_sampled else None
        last = not (self._may_go_on and own.recipe.embedder)
        stored = Samples(own, seed=self._seed).open(ended=bool(begun and begun.renewed))
        self._plain = SamplingTask(stored, answers, self._plain_target, last=last, collection=own)
        if fit and begun and not begun.renewed:
            now = plan(self._plain.sample, self._plain_target)
            if not self._hash_may_do(now):
                return self._certifying(fit, begun, now)
        return self._plain

    def next_task(self, task: Task) -> Task | None:
        """The one that should take over from `task`, if any."""
        own, plain = self._own, self._plain
        if isinstance(task, FitTask):
            return None if task.question else self._after_fitting(self._saved(task.fit))
        if not (task is plain and self._may_go_on):
            return None
        if not falls_short(own, plain.sample, now := plain.standing, self._target):
            return None
        self._may_go_on = False
        try:
            if fit := self._stored_fit():
                return self._after_fitting(fit)
            if (radius := own.proposals.affordable_radius) is None:
                return None
            why = self._why(now)
            return FitTask(own, radius, self._answers, self._target, plain.answered(), why)
        except BadInput as error:
            warn(f"The hash alone falls short, but a two-part rule cannot be tried. {error}")
            return None

    def _after_fitting(self, fit: Fit | None) -> Task:
        now = self._plain.standing
        if fit and is_worthwhile(self._own, fit, now.certified, self._target):
            return self._certifying(fit, self._open(fit), now)
        return self._plain

    def _certifying(self, fit: Fit, stored: StoredSample, now: Plan) -> SamplingTask:
        """`now` is the plan of the hash alone."""
        two_part = self._own.under(fit.weights)
        target = with_alpha(two_part, self._target)
        earlier = self._own.catalog.among(self._answers)
        return SamplingTask(
            stored, self._answers, target, earlier, self._why(now), collection=two_part
        )

    def _open(self, fit: Fit) -> StoredSample:
        return Samples(self._own.under(fit.weights), seed=self._seed).open()

    def _why(self, now: Plan) -> str:
        return why_two_parts(self._own, estimate(self._plain.sample), now, self._target)

    def _hash_may_do(self, now: Plan) -> bool:
        """Whether its sample is whole, and speaks for it. That can be so for a new target."""
        sample = self._plain.sample
        whole = self._target.kind == "precision" and not (now.exploring or sample.open().size)
        return whole and not falls_short(self._own, sample, now, self._target)

    def _stored_fit(self) -> Fit | None:
        return self._own.fits.current().get(self._target.similar_is_same)

    def _saved(self, fit: Fit) -> Fit | None:
        """The one that the store then holds, which may be another session's."""
        catalog = self._own.catalog
        database, recipe = catalog.database, catalog.scoped(self._own.recipe.name)
        similar, ranks = self._target.similar_is_same, self._plain.ranks
        outgrown = similar in read_fits(database, recipe) and not self._stored_fit()
        assert ranks is not None
        save_fit(database, ranks, recipe, similar, fit, outgrown=outgrown)
        return self._stored_fit()
