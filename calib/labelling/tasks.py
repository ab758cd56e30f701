"""Opens the tasks that calibrate and recheck, for the library as it is at each opening."""

from collections.abc import Collection, Mapping

from calib.calibration.labels import Answer, Pair
from calib.calibration.recheck_task import RecheckTask
from calib.calibration.sampling_task import SamplingTask
from calib.calibration.session import OpenTask
from calib.calibration.targets import Target
from calib.labelling.samples import open_sample
from calib.shelves import Shelf
from calib.shelves.current import CurrentShelves
from calib.storage.label_store import StoredLabels


def calibrating(
    current: CurrentShelves, first: Shelf, target: Target, *, seed: int
) -> OpenTask[SamplingTask]:
    """It stays with the kind and direction of `first`."""
    kind, direction = first.kind, first.direction

    def open_task(answers: Mapping[Pair, Answer], _asked: Collection[Pair]) -> SamplingTask:
        shelf = current.to_label().comparable(kind, direction)
        return SamplingTask(open_sample(current.database, shelf, seed=seed), answers, target)

    return open_task


def rechecking(current: CurrentShelves) -> OpenTask[RecheckTask]:
    """It stays with the answers that look like slips now."""
    held = StoredLabels(current.database).answers()
    doubted = {
        slip.pair: held[slip.pair]
        for shelf in current.to_label().held()
        for slip in shelf.slips(shelf.catalog.among(held))
    }

    def open_task(answers: Mapping[Pair, Answer], asked: Collection[Pair]) -> RecheckTask:
        return RecheckTask(doubted, current.to_label().catalog.paths, answers, asked)

    return open_task
