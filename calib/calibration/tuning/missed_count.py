"""Counts what a rule of hashes alone misses among all that the library's proposers find."""

from collections import abc

from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import NEARLY_ALL, Collection
from calib.collection.far_pairs import FarPairs
from calib.core.recipes.suggestions import scan_beside
from calib.core.rules.target import Target
from calib.errors import BadInput, warn
from calib.labelling.labels import Answers
from calib.search.protocols import Pair
from calib.stats.far_sample import FAR_LABELS, FarSample


class MissedCount:
    """The far pairs of a plain collection, with the answers about them. Build one with `of`."""

    def __init__(self, plain: Collection, target: Target) -> None:
        self._first_step = plain.frame.strata.first_far_step
        if plain.wider:
            self._pairs = FarPairs.by_wider(plain, plain.wider, first_step=self._first_step)
            _note_unscanned(plain, plain.wider)
        else:
            self._pairs = FarPairs.proposed(plain, plain, first_step=self._first_step)
        self._target = Target("count", 0, similar_is_same=target.similar_is_same)

    @classmethod
    def of(cls, collection: Collection, target: Target) -> "MissedCount | None":
        """None unless the rule is plain, and the library has patches and can compare its pixels."""
        if collection.weights or not (collection.patches or collection.wider):
            return None
        try:
            return cls(collection, target)
        except BadInput as error:
            warn(f"The pixels cannot be compared, so the recall is the hash's own. {error}")
            return None

    def task(
        self, answers: Answers, *, seed: int = 0, earlier: abc.Collection[Pair] = ()
    ) -> SamplingTask:
        """The task that asks about them, after the `earlier` pairs."""
        stored = self._pairs.open_sample(seed=seed)
        return SamplingTask(stored, answers, self._target, earlier=earlier, most_labels=FAR_LABELS)

    def sample(self, answers: Answers) -> FarSample:
        """Their sample, drawn as far as the stored answers go."""
        task = self.task(answers)
        task.advance(keep_going=False)
        return FarSample(task.sample, self._pairs.rows, self._first_step)


def _note_unscanned(plain: Collection, wider: Collection) -> None:
    scanned, files = len(wider.catalog.paths), len(plain.catalog.items)
    if scanned < NEARLY_ALL * files:
        warn(
            f"The recall counts crops and the like only among the {scanned:,} of the {files:,} "
            f"{plain.noun} that were scanned. {scan_beside(plain.library)} tries the others."
        )


def far_sample_of(collection: Collection, answers: Answers, target: Target) -> FarSample | None:
    """The sample of the collection's far pairs, if its recall takes one."""
    count = MissedCount.of(collection, target)
    return count.sample(answers) if count else None
