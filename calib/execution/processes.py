"""Worker processes, in which one task that hangs or crashes costs only its own result.

The standard executors cannot kill a single task. loky starts the processes, because its workers
never import the user's script, so that the script needs no `__main__` guard.

Starting a worker takes as long as reading dozens of pictures. So one that has run only calib's own
code waits a few seconds for another job before it exits.
"""

import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TypeVar

from calib.core.deferred import loky
from calib.errors import CalibError
from calib.text.commands import option
from calib.text.progress import current_step

Task = TypeVar("Task")
Result = TypeVar("Result")

# Beyond this many readers a disk thrashes, and each may hold a large picture in memory.
MAX_DEFAULT_WORKERS = 8
_START_SECONDS = 120
_ALIVE_SECONDS = 0.2
_IDLE_SECONDS = 10

# The workers that wait for another job, with the latest last. Some may have exited since.
_idle: list["_Worker"] = []


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task that never returned."""

    reason: str


@dataclass(frozen=True)
class _Alive:
    """A worker's word that its task is making progress, and how much of it is done if known."""

    share: float | None


@dataclass(frozen=True)
class _JobDone:
    """Tells a worker that its job has no more tasks."""


def run_isolated(
    function: Callable[[Task, Callable[[], None]], Result],
    tasks: Sequence[Task],
    *,
    workers: int | None,
    timeout: float,
    reuse: bool = False,
) -> Generator[tuple[Task, Result | Lost], None, None]:
    """Yields each task with its result, as they finish.

    A task is lost after `timeout` seconds, counted from when it last called its second argument.
    With `reuse`, the workers may come from an earlier job, and may go on to a later one.
    """
    size = min(workers or MAX_DEFAULT_WORKERS, loky.cpu_count())
    waiting = deque(tasks)
    pool: list[_Worker] = []
    under_way = current_step().under_way
    try:
        while waiting or pool:
            while len(pool) < min(size, len(waiting)):
                reused = _idle_worker_for(function) if reuse else None
                pool.append(reused or _Worker(function))
            patience = min(worker.deadline for worker in pool) - time.monotonic()
            wait([worker.pipe for worker in pool], max(patience, 0))
            for worker in [worker for worker in pool if worker.needs_attention()]:
                finished = worker.task
                result = worker.receive(timeout)
                if isinstance(result, _Alive):
                    worker.deadline = time.monotonic() + timeout
                    if result.share is not None:
                        under_way[str(finished)] = result.share
                    continue
                under_way.pop(str(finished), None)
                is_lost = isinstance(result, Lost)
                if waiting and not is_lost:
                    worker.send(waiting.popleft(), timeout)
                elif reuse and not is_lost:
                    pool.remove(worker)
                    worker.rest()
                else:
                    worker.kill()
                    pool.remove(worker)
                if finished is not None:
                    yield finished, result
                elif is_lost and not worker.has_rested:  # else it has only stopped waiting
                    raise CalibError(
                        "A worker process did not start. Check that the machine has free memory, "
                        f"and scan again with {option('workers', 1)}; finished files are kept."
                    )
    finally:
        for worker in pool:
            worker.kill()


class DedicatedWorker:
    """A process that answers one thread's tasks with `function`, one at a time.

    It is for work that the thread could do itself, so it is never waited for as it starts, and is
    not replaced if it is lost.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = partial(_without_alive, function)
        self._worker: _Worker | None = None
        self._has_started = False
        self._is_ready = False

    def start(self) -> None:
        """Starts the process, unless that has been tried."""
        if not self._has_started:
            self._has_started = True
            with suppress(OSError, AssertionError):  # a daemon process may have no children
                self._worker = _Worker(self._function)

    def is_ready(self) -> bool:
        if self._worker and not self._is_ready and self._worker.needs_attention():
            self._is_ready = True
            self._receive(self._worker)
        return self._is_ready

    def answer(self, task: object, alive: Callable[[], None]) -> Any:
        """The task's result, or `Lost`. It calls `alive` as it waits, which may raise."""
        if not (self._worker and self._is_ready):
            return Lost("its worker is not running")
        self._worker.send(task, math.inf)
        while not wait([self._worker.pipe], _ALIVE_SECONDS):
            alive()
        return self._receive(self._worker)

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None
        self._is_ready = False

    def _receive(self, worker: "_Worker") -> Any:
        result = worker.receive(_START_SECONDS)
        if isinstance(result, Lost):
            self.close()
        return result


def end_idle_workers() -> None:
    """Ends the workers that wait for a job, so that the next job starts its own."""
    with suppress(IndexError):
        while True:
            _idle.pop().kill()


def _idle_worker_for(function: Callable[..., Any]) -> "_Worker | None":
    """Gives the job to a worker that waits for one, if there is any."""
    # Another thread may take the last one, and the working folder may have been deleted.
    with suppress(IndexError, FileNotFoundError):
        folder = Path.cwd()
        while (worker := _idle.pop()).origin != _origin():
            worker.pipe.close()  # which ends it
        worker.resume(function, folder)
        return worker
    return None


def _without_alive(
    function: Callable[[Task], Result], task: Task, _alive: Callable[[], None]
) -> Result:
    return function(task)


def _origin() -> tuple[int, list[str]]:
    """The process that a new worker would belong to, and the places that it would import from."""
    return os.getpid(), sys.path.copy()


class _Worker:
    """A process, the `pipe` to it, and the `task` that it must answer by its `deadline`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Once scikit-learn is loaded, `get_context` gives joblib's copy, which starts more slowly.
        context = loky.backend.context.LokyContext()
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(function, far_end, os.getpid()), daemon=True
        )
        self._process.start()
        far_end.close()
        self.task: Any = None
        self.deadline = time.monotonic() + _START_SECONDS
        self.origin = _origin()
        self.has_rested = False

    def rest(self) -> None:
        """Ends its job, and leaves it waiting for another."""
        self.send(_JobDone(), _IDLE_SECONDS)
        self.has_rested = True
        _idle.append(self)

    def resume(self, function: Callable[..., Any], folder: Path) -> None:
        """Gives it another job. It says when it is ready, as a new worker does."""
        self.task = None
        self.deadline = time.monotonic() + _START_SECONDS
        with suppress(OSError):  # a dead worker shows at the next receive
            self.pipe.send_bytes(loky.backend.reduction.dumps((function, folder)))

    def needs_attention(self) -> bool:
        return self._has_news() or time.monotonic() >= self.deadline

    def send(self, task: object, timeout: float) -> None:
        self.task = task
        self.deadline = time.monotonic() + timeout
        with suppress(OSError):  # a dead worker shows at the next receive
            self.pipe.send(task)

    def receive(self, timeout: float) -> Any:
        if not self._has_news():
            return Lost(f"not decoded within {timeout:g} seconds")
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return Lost("the decoder crashed, or ran out of memory")

    def _has_news(self) -> bool:
        try:
            return bool(self.pipe.poll())
        except OSError:  # on Windows, once the worker is dead
            return True

    def kill(self) -> None:
        if self._process.is_alive():  # a stuck process may not heed SIGTERM, which is all loky has
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join(timeout=5)
        self.pipe.close()


def _serve(function: Callable[..., Any], pipe: Connection, parent: int) -> None:
    """Runs in the worker: does one job after another, until none comes or the parent goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    # C decoders print complaints that name no file; each file's reason is reported instead.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            _answer_tasks(function, pipe)
            os.chdir(sys.prefix)  # on Windows, nobody can move a folder that a process works in
            if not pipe.poll(_IDLE_SECONDS):
                return
            function, folder = pipe.recv()
            os.chdir(folder)


def _answer_tasks(function: Callable[..., Any], pipe: Connection) -> None:
    """Answers each task from the pipe, until the job is done."""
    last_sent = 0.0

    def alive() -> None:
        nonlocal last_sent
        if time.monotonic() > last_sent + _ALIVE_SECONDS:
            last_sent = time.monotonic()
            pipe.send(_Alive(current_step().share))

    pipe.send(None)  # ready: start-up does not count toward a task's time
    while not isinstance(task := pipe.recv(), _JobDone):
        last_sent = time.monotonic()
        pipe.send(function(task, alive))


def _exit_with(parent: int) -> None:
    """Ends this process once its parent has gone, even if a decoder hangs."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
