"""Who does the work: this machine's cores, unless a cluster stands in for them."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

from calib.core.deferred import loky
from calib.execution.processes import Result, Task, run_isolated

Outcomes = Generator[tuple[str, Any], None, None]


class FileJob(Protocol):
    """Reads a file under `root`, and calls `alive` for as long as it makes progress."""

    @property
    def root(self) -> Path: ...

    @property
    def is_built_in(self) -> bool:
        """Whether it loads no model and none of the user's code, which may change between jobs."""

    def __call__(self, path: str, alive: Callable[[], None]) -> object: ...

    def signatures(self) -> list[str]:
        """The signatures of its recipes. They differ if two machines' results could."""


class Executor(Protocol):
    def share(self, data: object) -> Any:
        """A handle on data that many tasks read."""

    def map(
        self, work: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        """Yields `work(data, task)` for each task, in order, and never far ahead of the reader."""

    def read(self, job: FileJob, paths: Sequence[str], *, timeout: float) -> Outcomes:
        """Yields each path with its result, or with `Lost`, as they finish."""


@dataclass(frozen=True)
class Local:
    """The `Executor` of this machine. It compares in threads, and reads files in processes.

    `workers` is the most processes that it starts.
    """

    workers: int | None = None

    def share(self, data: object) -> Any:
        return data

    def map(
        self, work: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        return in_threads(partial(work, shared), tasks)

    def read(self, job: FileJob, paths: Sequence[str], *, timeout: float) -> Outcomes:
        return run_isolated(
            job, paths, workers=self.workers, timeout=timeout, reuse=job.is_built_in
        )


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Yields each task's result in order, and never runs far ahead of the reader."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if len(first) < 2:  # a single task needs no thread
        yield from map(work, first)
        return
    threads = loky.cpu_count()
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as executor:
        for task in chain(first, tasks):
            running.append(executor.submit(work, task))
            if len(running) >= 2 * threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


LOCAL = Local()
