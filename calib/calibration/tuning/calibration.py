"""Leads a library's labelling: a fit of the weights if the rule has any, and then one sample.

The sample of a plain `th` makes way once for a short count of what the hash misses. A rule that
was certified before the library changed is topped up instead, for as long as that works.
"""

from collections import abc
from collections.abc import Callable

from calib.calibration.certificates.top_up import TopUpTask
from calib.calibration.status.earlier_certificate import earlier_certificate
from calib.calibration.tuning.fitting import FitTask
from calib.calibration.tuning.missed_count import MissedCount
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.core.rules.target import Target
from calib.errors import BadInput, warn
from calib.labelling.labels import Answers
from calib.labelling.session import Task
from calib.search.protocols import Pair
from calib.stats.far_sample import FarSample
from calib.store.fits import Fit, save_hash_only
from calib.store.samples import keep_seed


class Calibration:
    """Gives a session its tasks. `current` gives the collection as it is at each call.

    An earlier certificate needs no label while its bound lies within the `margin` of the target.
    """

    def __init__(
        self,
        current: Callable[[], Collection],
        target: Target,
        seed: int,
        *,
        margin: float = DEFAULT_MARGIN,
    ) -> None:
        self._margin = margin
        self._current = current
        self._target = target
        self._seed = seed
        collection = current()
        if collection.takes_verifier:
            save_hash_only(collection.catalog.database, target.hash_only)

    def open_task(self, answers: Answers) -> Task:
        """The top-up of an earlier certificate, if there is one, and else a full calibration."""
        self._collection = self._current()
        self._answers = answers
        earlier = earlier_certificate(self._collection, self._target, margin=self._margin)
        if earlier and earlier.coverage:
            return TopUpTask(earlier.coverage, answers, seed=self._seed)
        return self._first_task()

    def _first_task(self) -> Task:
        """The fit, unless the rule is plain or its weights are frozen. Then it is the sample."""
        collection, answers = self._collection, self._answers
        self._count_is_due = collection.patches or collection.wider is not None
        self._count: MissedCount | None = None
        self._counting: SamplingTask | None = None
        if self._target.hash_only or not collection.takes_verifier:
            return self._sampling(fit=None)
        try:
            if fit := collection.fits.current(similar_is_same=self._target.similar_is_same):
                return self._sampling(fit)
            if self._seed:  # the first draw, which would store it, may come in a later session
                keep_seed(collection.catalog.database, self._seed)
            radius = collection.proposals.affordable_radius
            return FitTask(collection, radius, answers, self._target)
        except BadInput as error:
            warn(f"The pixels cannot be compared, so this calibrates the hash alone. {error}")
        self._count_is_due = False
        return self._sampling(fit=None)

    def next_task(self, task: Task) -> Task | None:
        """The sample, once the fit or the count has no more questions; or the count, when due."""
        if isinstance(task, TopUpTask):
            return self._first_task() if task.gives_way else None
        if isinstance(task, FitTask):
            return None if task.question else self._sampling(task.freeze())
        if task is self._counting:
            return None if task.question else self._sampling(None, earlier=task.answered())
        assert isinstance(task, SamplingTask)
        # The count waits for every certificate that is cheap to have, so it delays none of those.
        if not self._count_is_due or task.standing.pressing or not task.answered():
            return None
        self._count_is_due = False
        self._count = MissedCount.of(self._collection, self._target)
        if self._count:
            earlier = task.answered()
            self._counting = self._count.task(self._answers, seed=self._seed, earlier=earlier)
        return self._counting

    def _sampling(self, fit: Fit | None, *, earlier: abc.Collection[Pair] = ()) -> SamplingTask:
        collection = self._collection.under(fit.weights if fit else None)
        if fit:
            self._count_is_due = False  # a verified rule's own sample has every proposer's pairs
            earlier = collection.catalog.among(self._answers)
        return SamplingTask(
            Samples(collection, seed=self._seed).open(),
            self._answers,
            self._target,
            earlier=earlier,
            collection=collection,
            far=self._far_sample,
        )

    def _far_sample(self) -> FarSample | None:
        return self._count.sample(self._answers) if self._count else None
