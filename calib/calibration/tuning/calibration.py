"""Leads a library's labelling: a fit of the weights if the rule has any, and then one sample."""

from collections.abc import Callable

from calib.calibration.tuning.fitting import FitTask
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.rules.target import Target
from calib.errors import BadInput, warn
from calib.labelling.labels import Answers
from calib.labelling.session import Task
from calib.store.fits import Fit, save_hash_only
from calib.store.samples import keep_seed


class Calibration:
    """Gives a session its tasks. `current` gives the collection as it is at each call."""

    def __init__(self, current: Callable[[], Collection], target: Target, seed: int) -> None:
        self._current = current
        self._target = target
        self._seed = seed
        collection = current()
        if collection.takes_verifier:
            save_hash_only(collection.catalog.database, target.hash_only)

    def open_task(self, answers: Answers) -> Task:
        """The fit, unless the rule is plain or its weights are frozen. Then it is the sample."""
        collection = self._current()
        self._collection = collection
        self._answers = answers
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
        return self._sampling(fit=None)

    def next_task(self, task: Task) -> Task | None:
        """Once the fit has no more questions, freezes its weights and gives the sample."""
        if not isinstance(task, FitTask) or task.question:
            return None
        return self._sampling(task.freeze())

    def _sampling(self, fit: Fit | None) -> SamplingTask:
        collection = self._collection.under(fit.weights if fit else None)
        return SamplingTask(
            Samples(collection, seed=self._seed).open(),
            self._answers,
            self._target,
            earlier=collection.catalog.among(self._answers) if fit else (),
            collection=collection,
        )
