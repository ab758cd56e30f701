"""Who does the comparing: this machine's cores, unless a cluster stands in for them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import loky

Task = TypeVar("Task")
Result = TypeVar("Result")


class Executor(Protocol):
    def share(self, data: object) -> Any:
        """A handle on data that many tasks read."""

    def map(
        self, work: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        """Yields `work(data, task)` for each task, in order, and never far ahead of the reader."""


class Threads:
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


LOCAL = Threads()
