"""Spreads scanning and comparing over the workers of a Dask cluster."""

from __future__ import annotations

import math
import multiprocessing
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from calib.errors import BadInput, CalibError, warn
from calib.execution.executor import LOCAL, Executor, FileJob, Local, Outcomes
from calib.execution.processes import Result, Task

# A `distributed.Client`, or a scheduler's address.
Client = Any

# These decide a file's bits, so a worker must have the same versions.
_PACKAGES = ("phash-calib", "pillow", "pillow-heif", "av")
_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 60
_FETCH_SECONDS = 5
_POLL_SECONDS = 0.005
# A batch takes some seconds, which hides the start of the process that decodes it.
_BATCH_FILES = 1000
_BATCH_BYTES = 1_000_000_000
_BATCHES_A_THREAD = 4


# A path, with its size and its modification time as this machine sees them.
Stamped = tuple[str, int, float]


class _Running(NamedTuple):
    task: Any
    future: Any


class Cluster:
    """The `Executor` of a Dask cluster. A lost worker's tasks run again, and count once."""

    def __init__(self, client: Client, local: Local = LOCAL) -> None:
        self._client = client
        self._local = local

    def share(self, data: object) -> Any:
        return self._sent(_Shared(_Parcel(data)))

    def map(
        self, work: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        return self._results(work, shared, tasks, in_order=True)

    def read(self, job: FileJob, paths: Sequence[str], *, timeout: float) -> Outcomes:
        """Reads the files on the workers. Those that a worker sees otherwise are read here."""
        if not paths:
            return
        room = _BATCHES_A_THREAD * sum(self._threads().values())
        most = min(_BATCH_FILES, -(-len(paths) // room))
        batches = _batches((_stamped(job.root, path) for path in paths), most)
        shared = self.share((job, job.signatures(), timeout))
        unseen: list[str] = []
        with closing(self._results(_read_batch, shared, batches, in_order=False)) as done:
            for outcomes, others in done:
                if others and not unseen:
                    warn(
                        f"A worker does not see {job.root / others[0]} as this machine does, "
                        "so such files are read here. Mount the folder at one path everywhere, "
                        "and use machines whose decoders give the same pixels."
                    )
                unseen += others
                yield from outcomes
        yield from self._local.read(job, unseen, timeout=timeout)

    def _results(
        self,
        work: Callable[[Any, Task], Result],
        shared: Any,
        tasks: Iterable[Task],
        *,
        in_order: bool,
    ) -> Generator[Result, None, None]:
        """Keeps the workers supplied with tasks, and yields their results."""

        def submit(task: Task) -> _Running:
            future = self._submit(_run, _versions(), work, shared.future, _Parcel(task))
            return _Running(task, future)

        waiting = iter(tasks)
        running: list[_Running] = []
        room = 0
        counted_at = 0.0
        patience = _FETCH_SECONDS
        try:
            while True:
                if time.monotonic() > counted_at + 1:  # workers come and go
                    threads = self._threads()
                    room = _BATCHES_A_THREAD * sum(threads.values())
                    counted_at = time.monotonic()
                    # Dask can forget to redo a task that a worker was fetching from a lost one.
                    if not shared.workers <= threads.keys():
                        self._sent(shared)
                        running = [
                            run if run.future.done() else submit(run.task) for run in running
                        ]
                    shared.workers |= threads.keys()
                running += map(submit, islice(waiting, max(room - len(running), 0)))
                if not running:
                    return
                awaited = running[:1] if in_order else running
                place = next((n for n, run in enumerate(awaited) if run.future.done()), None)
                if place is None:
                    time.sleep(_POLL_SECONDS)
                    continue
                with _explaining():
                    try:
                        result = running[place].future.result(patience)
                    except TimeoutError:  # it was lost with its worker, or is just large
                        patience *= 2
                        continue
                del running[place]
                yield result
        finally:
            for run in running:
                run.future.release()

    def _sent(self, shared: _Shared) -> _Shared:
        """Sends the shared data to the cluster, for the first time or again."""
        import dask

        shared.workers = set(self._threads())
        # Unlike scattered data, the result of a task can be made again if its workers die.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            shared.future = self._submit(_Parcel.opened, shared.parcel)
        return shared

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Any:
        with _explaining():
            return self._client.submit(function, *arguments, pure=False)

    def _threads(self) -> dict[str, int]:
        """The number of threads of each worker, by its address. It waits for there to be one."""
        deadline = time.monotonic() + _WORKERLESS_SECONDS
        with _explaining():
            while not (threads := self._client.nthreads()):
                if time.monotonic() > deadline:
                    raise CalibError(
                        f"The Dask scheduler has had no workers for {_WORKERLESS_SECONDS} seconds. "
                        "Start one with `dask worker ADDRESS`; finished work is kept."
                    )
                time.sleep(0.2)
        return dict(threads)


def executor_for(client: Client | None, workers: int | None) -> Executor:
    """The executor for a user's `client`, which may be an address. Without one, it is local."""
    if workers is not None and workers < 1:
        raise BadInput(f"Reading files needs at least one worker, not {workers}.")
    local = Local(workers)
    if not isinstance(client, str):
        return local if client is None else Cluster(client, local)
    try:
        import distributed

        client = distributed.Client(client, timeout=_CONNECT_SECONDS, set_as_default=False)
        return Cluster(client, local)
    except ImportError as error:
        raise BadInput("A cluster needs Dask: pip install 'phash-calib[dask]'") from error
    except (OSError, ValueError) as error:
        raise BadInput(
            f"No Dask scheduler answers at {client}. Give the address that `dask scheduler` "
            "prints, such as tcp://10.0.0.5:8786."
        ) from error


class _Parcel:
    """Hides data from Dask, which would search a list or a tuple for tasks and rebuild it."""

    def __init__(self, data: object) -> None:
        self.data = data

    def opened(self) -> _Parcel:
        return self


class _Shared:
    """Data for many tasks: its `future`, and the `workers` that may have it."""

    def __init__(self, parcel: _Parcel) -> None:
        self.parcel = parcel
        self.workers: set[str] = set()
        self.future: Any = None


def _run(
    versions: dict[str, str], work: Callable[[Any, Any], Result], shared: _Parcel, task: _Parcel
) -> Result:
    """Runs one task on a worker, if its packages have the `versions` of the user's machine."""
    for package, here in _versions().items():
        if here != versions[package]:
            raise CalibError(
                f"A worker has {package} {here}, and this machine has {versions[package]}, so "
                "their results could differ. Install the same version on all of them."
            )
    return work(shared.data, task.data)


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def _read_batch(
    shared: tuple[FileJob, list[str], float], batch: list[Stamped]
) -> tuple[list[tuple[str, Any]], list[str]]:
    """Reads files on a worker. It gives their outcomes, and the paths that it sees otherwise."""
    job, signatures, timeout = shared
    seen = []
    if job.signatures() == signatures:  # processors can differ too
        for path, size, mtime in batch:
            _, size_here, mtime_here = _stamped(job.root, path)
            if size_here == size and abs(mtime_here - mtime) <= 2:  # network drives round times
                seen.append(path)
    # A daemon may have no children, lest they be orphaned; these exit with their parent.
    multiprocessing.current_process().daemon = False
    outcomes = list(Local(1).read(job, seen, timeout=timeout))
    return outcomes, sorted({path for path, *_ in batch}.difference(seen))


def _stamped(root: Path, path: str) -> Stamped:
    """The path with its size and time here. A file that cannot be read has no time."""
    with suppress(OSError):
        if os.access(root / path, os.R_OK):
            status = (root / path).stat()
            return path, status.st_size, status.st_mtime
    return path, 0, math.nan


def _batches(files: Iterable[Stamped], most: int) -> Iterator[list[Stamped]]:
    """Splits the files into batches of at `most` so many, or of about a gigabyte."""
    batch: list[Stamped] = []
    total = 0
    for path, size, mtime in files:
        batch.append((path, size, mtime))
        total += size
        if total >= _BATCH_BYTES or len(batch) == most:
            yield batch
            batch = []
            total = 0
    if batch:
        yield batch


@contextmanager
def _explaining() -> Iterator[None]:
    """Turns whatever goes wrong inside the block into an error that says what to check."""
    try:
        yield
    except CalibError:
        raise
    except (Exception, CancelledError) as error:  # whatever Dask or the network raised
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise CalibError(
            f"The Dask cluster failed: {cause}. Check that the scheduler and its workers are "
            "running, with this calib installed, and try again; finished work is kept."
        ) from error
