"""Opens the tasks that calibrate and recheck, for the library as it is at each opening."""

from collections import abc
from collections.abc import Mapping

from calib.analyses.tuning.task import SamplingTask
from calib.collection.current import Snapshots
from calib.collection.samples import open_sample
from calib.collection.snapshot import Collection
from calib.labelling.labels import Answer, Pair
from calib.labelling.recheck import RecheckTask
from calib.labelling.session import OpenTask
from calib.stats.targets import Target
from calib.store.label_store import StoredLabels


def calibrating(
    current: Snapshots, first: Collection, target: Target, *, seed: int
) -> OpenTask[SamplingTask]:
    """It stays with the kind and direction of `first`."""
    kind, direction = first.kind, first.direction

    def open_task(answers: Mapping[Pair, Answer], _asked: abc.Collection[Pair]) -> SamplingTask:
        collection = current.to_label().comparable(kind, direction)
        return SamplingTask(open_sample(current.database, collection, seed=seed), answers, target)

    return open_task


def rechecking(current: Snapshots) -> OpenTask[RecheckTask]:
    """It stays with the answers that look like slips now."""
    held = StoredLabels(current.database).answers()
    doubted = {
        slip.pair: held[slip.pair]
        for collection in current.to_label().held()
        for slip in collection.slips(collection.catalog.among(held))
    }

    def open_task(answers: Mapping[Pair, Answer], asked: abc.Collection[Pair]) -> RecheckTask:
        return RecheckTask(doubted, current.to_label().catalog.paths, answers, asked)

    return open_task
