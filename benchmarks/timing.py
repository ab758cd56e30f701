"""Times one piece of work beside another. Linux only."""

import os
import resource
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from statistics import median

from calib.execution.processes import end_idle_workers

Work = Callable[[], object]


def cpu_clock() -> float:
    """The CPU seconds of this process, and of its children that have ended."""
    end_idle_workers()
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(sum(resource.getrusage(who)[:2]) for who in whose)


@contextmanager
def cpu_seconds() -> Iterator[Callable[[], float]]:
    """Gives a function that tells, after the block, how many CPU seconds the block took."""
    start = cpu_clock()
    yield lambda: stop - start
    stop = cpu_clock()


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Allows so many cores to this thread, and to the threads and processes that it starts."""
    end_idle_workers()  # they would keep the cores that they started with
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def on(count: int, work: Work) -> Work:
    """The same work, pinned to so many cores."""

    def pinned() -> object:
        with cores(count):
            return work()

    return pinned


def race(
    works: Mapping[str, Work], *, laps: int = 3, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """Gives the median seconds of each work. They take turns, so that a busy moment is shared."""
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(laps):
        for name, work in works.items():
            end_idle_workers()  # every lap pays for starting its own
            start = clock()
            work()
            seconds[name].append(clock() - start)
    return {name: median(times) for name, times in seconds.items()}


def show(work: str, seconds: float, peer: str, peer_seconds: float) -> None:
    """Prints a table's row that sets calib's time beside a peer's."""
    if peer_seconds >= seconds:
        ratio = f"{peer_seconds / seconds:.2f}× as fast"
    else:
        ratio = f"{seconds / peer_seconds:.2f}× as long"
    print(f"| {work} | {seconds:.2f} s | {peer} | {peer_seconds:,.2f} s | {ratio} |", flush=True)
