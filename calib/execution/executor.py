"""Who does the work: this machine's cores, unless a cluster stands in for them."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import loky

from calib.execution.processes import Result, Task, run_isolated
from calib.text.notebook import NotebookBar, in_notebook

Outcomes = Generator[tuple[str, Any], None, None]


class FileJob(Protocol):
    """Reads a file under `root`, and calls `alive` for as long as it makes progress."""

    @property
    def root(self) -> Path: ...

    def __call__(self, path: str, alive: Callable[[], None]) -> object: ...

    def signatures(self) -> list[str]:
        """They differ between two machines on which the job could give other results."""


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
    """It compares in threads, and reads files in up to so many `workers`, which are processes."""

    workers: int | None = None

    def share(self, data: object) -> Any:
        return data

    def map(
        self, work: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        if len(tasks) == 1:
            yield work(shared, tasks[0])
            return
        threads = loky.cpu_count()
        running: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(threads) as executor:
            for task in tasks:
                running.append(executor.submit(work, shared, task))
                if len(running) >= 2 * threads:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def read(self, job: FileJob, paths: Sequence[str], *, timeout: float) -> Outcomes:
        return run_isolated(job, paths, workers=self.workers, timeout=timeout)


LOCAL = Local()
_LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def progress_bar(doing: str, total: int | None, *, delay: float = 0) -> Any:
    """It shows nothing without a `total`, nor for the first `delay` seconds."""
    from tqdm import tqdm  # a worker starts sooner without it

    listener, bar = _LISTENER.get(), "{bar:20}"
    place: dict[str, Any] = {"file": sys.stderr}
    if listener:
        place = {"file": SimpleNamespace(write=listener, flush=lambda: None)}
    elif in_notebook():
        place, bar = {"file": NotebookBar(), "leave": False}, "{percentage:.1f}"
    live = place["file"] is not sys.stderr or sys.stderr.isatty()
    return tqdm(
        total=total,
        bar_format=f"{doing} {{n:,}} of {{total:,}} |{bar}| {{remaining}} left",
        mininterval=0.2 if live else 10,  # a log file needs few lines
        disable=not total,
        delay=delay,
        **place,
    )


@contextmanager
def progress_to(listener: Callable[[str], None]) -> Iterator[None]:
    """This thread's progress bars go to `listener` meanwhile, and not to standard error."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
