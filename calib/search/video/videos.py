"""Compares pairs of a library's videos, with only a few of them unpacked at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from calib.core.arrays import Numbers, Rows
from calib.core.metrics.videos import VideoMetric
from calib.core.patches.key_agreement import Ways
from calib.core.patches.keys import Keys
from calib.core.verifiers.frames.similarity import VideoFrames
from calib.execution.executor import LOCAL, Executor
from calib.search.protocols import DescriptorSource
from calib.text.progress import progress

Result = TypeVar("Result")

_PAIRS_A_BATCH = 64
# A batch ends with so many bytes of fingerprints. Their descriptors take about ten times as many.
_BYTES_A_BATCH = 1_000_000
_BATCHES_AT_ONCE = 16


class Batch(NamedTuple):
    """A task: (i, j) rows about a few videos, whose numbers in the library are `items`."""

    items: Numbers | Rows
    pairs: Rows
    ways: Ways | None
    metric: VideoMetric
    values: list[bytes]
    dates: list[int]
    descriptors: list[bytes | None]

    def frames(self) -> VideoFrames:
        return VideoFrames.of(self.metric, self.values, self.dates, self.descriptors)

    def with_outsider(self, value: bytes, date: int, descriptor: bytes | None) -> "Batch":
        """The batch with a video from outside, item −1, as the first of each pair."""
        pairs = self.pairs.copy()
        pairs[:, 0] = len(self.values)
        return self._replace(
            items=np.append(self.items, -1),
            pairs=pairs,
            values=[*self.values, value],
            dates=[*self.dates, date],
            descriptors=[*self.descriptors, descriptor],
        )


class Videos:
    """Item i has the content id `contents[i]`, the fingerprint `values[i]`, and `dates[i]`."""

    def __init__(
        self,
        metric: VideoMetric,
        contents: Sequence[bytes],
        values: Sequence[bytes],
        dates: Numbers,
        *,
        descriptors: DescriptorSource,
        executor: Executor,
    ) -> None:
        self.metric = metric
        self.values = values
        self.dates = dates
        self.executor = executor
        self._contents = contents
        self._descriptors = descriptors

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def frames(self) -> VideoFrames:
        """All their frames at once, without any descriptor."""
        return VideoFrames.of(self.metric, self.values, self.dates.tolist())

    @cached_property
    def keys(self) -> list[Keys]:
        return list(map(self.metric.keys, self.values))

    def batch_of(self, items: Numbers | Rows, pairs: Numbers, ways: Ways | None = None) -> Batch:
        """A batch of those items. Its `pairs` are rows of places among them."""
        has_descriptors = self.metric.options.patches
        return Batch(
            items=items,
            pairs=pairs.reshape(-1, 2).astype(np.int32),
            ways=ways,
            metric=self.metric,
            values=[self.values[item] for item in items.tolist()],
            dates=self.dates[items].tolist(),
            descriptors=[
                self._descriptors.of(self._contents[item]) if has_descriptors else None
                for item in items.tolist()
            ],
        )

    def each_batch(
        self,
        work: Callable[[Batch], Result],
        pairs: Rows,
        ways: Ways | None = None,
        *,
        here: bool = False,
    ) -> Iterator[Result]:
        """Yields what the work makes of each batch of the pairs, in order.

        With `here`, no cluster is asked.
        """
        items = np.unique(pairs).tolist()
        if self.metric.options.patches:
            self._descriptors.prepare(self._contents[item] for item in items)
        spans = list(self._spans(pairs))
        batches = (
            self.batch_of(
                *np.unique(pairs[span], return_inverse=True), None if ways is None else ways[span]
            )
            for span in spans
        )
        executor = LOCAL if here else self.executor
        if len(spans) < 2:
            yield from map(work, batches)
        else:
            job = executor.share(work)
            with progress("Comparing videos", len(spans)) as bar, threadpool_limits(1, "blas"):
                while some := list(islice(batches, _BATCHES_AT_ONCE)):
                    for result in executor.map(_applied, job, some):
                        bar.update()
                        yield result
        self._descriptors.report_unread(tried=len(items))

    def _spans(self, pairs: Rows) -> Iterator[slice]:
        start = size = 0
        for row, (a, b) in enumerate(pairs.tolist(), start=1):
            size += len(self.values[a]) + len(self.values[b])
            if size >= _BYTES_A_BATCH or row - start == _PAIRS_A_BATCH or row == len(pairs):
                yield slice(start, row)
                start, size = row, 0


def _applied(work: Callable[[Batch], Result], batch: Batch) -> Result:
    return work(batch)
