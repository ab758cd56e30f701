"""A live library as it was when its sample was last drawn."""

from dataclasses import replace
from itertools import compress

import numpy as np

from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.collection.snapshot import Snapshot
from calib.store.changes import is_live


def without_latecomers(snapshot: Snapshot, collection: Collection) -> Collection | None:
    """The plain collection, less the items that have come since its sample was last drawn.

    It is None if there are none, or if files are not being added one by one.
    """
    if not is_live(collection.catalog.database):
        return None
    record = Samples(collection).stored.frames.get(collection.sample)
    if record is None:
        return None
    is_late = ~np.isin(collection.inventory.keys, record.items.keys)
    late = set(compress(collection.catalog.contents, is_late))
    if not late:
        return None
    files = snapshot.catalog.files
    earlier = files.where(content not in late for content in files.contents)
    then = Snapshot(replace(snapshot.catalog, files=earlier), collection.executor)
    return then.one(collection.kind, collection.direction)
