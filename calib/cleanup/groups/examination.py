"""Examines many groups in threads, so that the first are ready long before the last."""

import atexit
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from threading import Condition, Thread, current_thread
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakSet

from threadpoolctl import threadpool_limits

from calib.cleanup.groups.group import Group
from calib.core.media.kinds import Kind
from calib.text import progress as steps

if TYPE_CHECKING:
    from calib.cleanup.groups.examining import Examiner

# For each queue. A thread may hold a few large pictures.
_THREADS = min(os.cpu_count() or 1, 4)
_STARTED: WeakSet[Thread] = WeakSet()


class _Stopped(BaseException):
    """Unlike an `Exception`, it does not pass for a decoder's failure."""


@dataclass
class _Queue:
    keys: deque[bytes] = field(default_factory=deque)
    threads: list[Thread] = field(default_factory=list)


class Examination:
    """Nothing runs until it is waited for. Only the one that was last waited for takes new work."""

    _latest: ClassVar[int | None] = None
    _exiting: ClassVar[bool] = False

    def __init__(
        self, groups: Sequence[Group], examiner: "Examiner", done: Iterable[Group] = ()
    ) -> None:
        """`done` are groups that have been examined already."""
        self._groups, self._examiner = {group.key: group for group in groups}, examiner
        self._done = {group.key: group for group in done if group.key in self._groups}
        self._taken, self._changed, self._stopped = set(self._done), Condition(), False
        self._failure: Exception | None = None
        self._queues = defaultdict[Kind | None, _Queue](_Queue)
        for group in groups:
            self._queue_of(group).keys.append(group.key)

    @property
    def groups(self) -> list[Group]:
        """Each as examined, if it has been."""
        return [self._done.get(key, group) for key, group in self._groups.items()]

    def get(self, key: bytes) -> Group | None:
        return self._done.get(key) or self._groups.get(key)

    def wait(self, groups: Sequence[Group], seconds: float | None = None) -> list[Group]:
        """Takes these next, or again if their files have changed, and gives them as they are."""
        keys = [group.key for group in groups]
        examined = filter(None, map(self._done.get, keys))
        outdated = [group.key for group in examined if self._examiner.is_outdated(group)]
        with self._changed:
            for key in outdated:
                del self._done[key]
                self._taken.discard(key)
            missing = [key for key in keys if key not in self._done]
            for key in reversed(missing):
                self._queue_of(self._groups[key]).keys.appendleft(key)

        def ready() -> bool:
            while missing and missing[-1] in self._done:
                missing.pop()
            return not missing

        self._run_until(ready, seconds)
        return [self._done.get(key, self._groups[key]) for key in keys]

    def finish(self, *, progress: bool) -> list[Group]:
        total = len(self._groups)
        bar = steps.progress("Comparing groups", total, shown=progress)
        try:
            with bar as step, threadpool_limits(1):  # its own threads take all the cores
                while not self._run_until(lambda: len(self._done) == total, 0.2):
                    step.done = len(self._done)
        finally:
            self.stop()
        return self.groups

    def stop(self) -> None:
        """Its threads end at their next chance."""
        self._stopped = True

    def _queue_of(self, group: Group) -> _Queue:
        """Each kind has its own, since a film can take minutes and must not hold up the rest."""
        kind = group.collection.catalog.media_kind(group.members[0].file)
        return self._queues[None if group.identical else kind]

    def _run_until(self, ready: Callable[[], bool], seconds: float | None) -> bool:
        with self._changed:
            Examination._latest = id(self)
            for queue in self._queues.values():
                while queue.keys and len(queue.threads) < _THREADS:
                    queue.threads.append(Thread(target=self._work, args=[queue], daemon=True))
                    queue.threads[-1].start()
                    _STARTED.add(queue.threads[-1])
            self._changed.wait_for(lambda: ready() or self._failure, seconds)
            if self._failure:
                raise self._failure
            return ready()

    def _work(self, queue: _Queue) -> None:
        while key := self._take(queue):
            try:
                self._done[key] = self._examiner(self._groups[key], self._alive)
            except _Stopped:
                continue
            except Exception as error:
                self._failure, self._stopped = error, True

    def _take(self, queue: _Queue) -> bytes | None:
        with self._changed:
            self._changed.notify_all()
            while queue.keys and not self._stopped and Examination._latest == id(self):
                if (key := queue.keys.popleft()) not in self._taken:
                    self._taken.add(key)
                    return key
            queue.threads.remove(current_thread())
            return None

    def _alive(self) -> None:
        if self._stopped or Examination._exiting:
            raise _Stopped


@atexit.register
def _stop_all() -> None:
    """A thread that is inside a decoder when Python ends can take the process down."""
    Examination._latest, Examination._exiting = None, True
    for thread in list(_STARTED):
        thread.join(timeout=10)
