"""Spreads scanning and comparing over the workers of a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from calib.errors import BadInput, CalibError, warn
from calib.execution.processes import Lost, run_isolated
from calib.media.walk import Listing
from calib.recipes.batch import Attempt, Reading
from calib.recipes.signatures import signature
from calib.recipes.video.recipes import video_recipe_named

Task = TypeVar("Task")
Result = TypeVar("Result")
# A `distributed.Client`, or a scheduler's address.
Client = Any

# These decide a file's bits, so a worker must have the same versions.
_PACKAGES = ("phash-calib", "pillow", "pillow-heif", "av")
_CONNECT_SECONDS, _WORKERLESS_SECONDS, _POLL_SECONDS = 10, 60, 0.005
# A batch takes some seconds, which hides the start of the process that decodes it.
_BATCH_FILES, _BATCH_BYTES, _BATCHES_A_THREAD = 1000, 1_000_000_000, 4


class Cluster:
    """A `Executor` that also fingerprints.

    Dask runs a lost worker's tasks again, and each result is taken once.
    """

    def __init__(self, client: Client) -> None:
        self._client = client

    def share(self, data: object) -> Any:
        import dask

        # Unlike scattered data, the result of a task can be made again if its workers die.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self._submit(_Parcel.opened, _Parcel(data))

    def map(
        self, work: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        return self._results(work, shared, tasks, in_order=True)

    def fingerprint(
        self, attempt: Attempt, files: Sequence[Listing], *, workers: int | None, timeout: float
    ) -> Generator[tuple[str, Reading | Lost], None, None]:
        """What `run_isolated` yields. Files that a worker sees otherwise are read here."""
        if not files:
            return
        most = min(_BATCH_FILES, -(-len(files) // (_BATCHES_A_THREAD * self._threads())))
        job, unseen = self.share(_Scan(attempt, _signatures(attempt), timeout)), list[str]()
        with closing(self._results(_Scan.run, job, _batches(files, most), in_order=False)) as done:
            for readings, others in done:
                if others and not unseen:
                    warn(
                        f"A worker does not see {attempt.root / others[0]} as this machine does, "
                        "so such files are read here. Mount the folder at one path everywhere, "
                        "and use machines whose decoders give the same pixels."
                    )
                unseen += others
                yield from readings
        yield from run_isolated(attempt, unseen, workers=workers, timeout=timeout)

    def _results(
        self,
        work: Callable[[Any, Task], Result],
        shared: Any,
        tasks: Iterable[Task],
        *,
        in_order: bool,
    ) -> Generator[Result, None, None]:
        waiting, running = iter(tasks), deque[Any]()
        room, counted = 0, 0.0
        try:
            while True:
                if time.monotonic() > counted + 1:  # workers come and go
                    room, counted = _BATCHES_A_THREAD * self._threads(), time.monotonic()
                for task in islice(waiting, max(room - len(running), 0)):
                    running.append(self._submit(_run, _versions(), work, shared, _Parcel(task)))
                if not running:
                    return
                awaited = islice(running, 1 if in_order else None)
                if not (finished := [future for future in awaited if future.done()]):
                    time.sleep(_POLL_SECONDS)
                for future in finished:
                    running.remove(future)
                    yield self._fetched(future)
        finally:
            for future in running:
                future.release()

    def _fetched(self, future: Any) -> Any:
        """A result that was lost with the last worker would be waited for without end."""
        patience = _WORKERLESS_SECONDS
        while True:
            with _explaining(), suppress(TimeoutError):
                return future.result(patience)
            self._threads()
            patience *= 2  # or it is just large

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Any:
        with _explaining():
            return self._client.submit(function, *arguments, pure=False)

    def _threads(self) -> int:
        deadline = time.monotonic() + _WORKERLESS_SECONDS
        with _explaining():
            while not (threads := sum(self._client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise CalibError(
                        f"The Dask scheduler has had no workers for {_WORKERLESS_SECONDS} seconds. "
                        "Start one with `dask worker ADDRESS`; finished work is kept."
                    )
                time.sleep(0.2)
        return int(threads)


def cluster_of(client: Client | None) -> Cluster | None:
    if not isinstance(client, str):
        return None if client is None else Cluster(client)
    try:
        import distributed

        return Cluster(distributed.Client(client, timeout=_CONNECT_SECONDS, set_as_default=False))
    except ImportError as error:
        raise BadInput("A cluster needs Dask: pip install 'phash-calib[dask]'") from error
    except (OSError, ValueError) as error:
        raise BadInput(
            f"No Dask scheduler answers at {client}. Give the address that `dask scheduler` "
            "prints, such as tcp://10.0.0.5:8786."
        ) from error


class _Parcel:
    """Dask would search a list or a tuple for tasks, and rebuild it."""

    def __init__(self, data: object) -> None:
        self.data = data

    def opened(self) -> _Parcel:
        return self


def _run(
    versions: dict[str, str], work: Callable[[Any, Any], Result], shared: _Parcel, task: _Parcel
) -> Result:
    for package, own in _versions().items():
        if own != versions[package]:
            raise CalibError(
                f"A worker has {package} {own}, and this machine has {versions[package]}, so their "
                "results could differ. Install the same version on all of them."
            )
    return work(shared.data, task.data)


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


class _Scan(NamedTuple):
    attempt: Attempt
    signatures: list[str]
    timeout: float

    def run(self, batch: list[Listing]) -> tuple[list[tuple[str, Reading | Lost]], list[str]]:
        """The readings, and the paths that this worker does not see as they were listed."""
        alike = _signatures(self.attempt) == self.signatures  # processors can differ too
        seen = [file.path for file in batch if alike and _is_as_listed(self.attempt.root, file)]
        # A daemon may have no children, lest they be orphaned; these exit with their parent.
        multiprocessing.current_process().daemon = False
        readings = list(run_isolated(self.attempt, seen, workers=1, timeout=self.timeout))
        return readings, sorted({file.path for file in batch}.difference(seen))


def _signatures(attempt: Attempt) -> list[str]:
    for_videos = attempt.video_recipe and video_recipe_named(attempt.video_recipe)
    return [signature(recipe) for recipe in (attempt.recipe, for_videos) if recipe]


def _is_as_listed(root: Path, file: Listing) -> bool:
    try:
        status = (root / file.path).stat()
    except OSError:
        return False
    # Network file systems round times, to two seconds at worst.
    same_age = abs(status.st_mtime_ns - file.stamp.mtime_ns) <= 2e9
    return same_age and status.st_size == file.stamp.size and os.access(root / file.path, os.R_OK)


def _batches(files: Iterable[Listing], most: int) -> Iterator[list[Listing]]:
    batch, size = list[Listing](), 0
    for file in files:
        batch.append(file)
        if (size := size + file.stamp.size) >= _BATCH_BYTES or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@contextmanager
def _explaining() -> Iterator[None]:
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
