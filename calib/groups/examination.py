"""Examines many groups in threads, so that the first are ready long before the last."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from weakref import WeakSet

from calib.fingerprints.scan import progress_bar
from calib.groups.examining import Examiner
from calib.groups.group import Group

# Each may hold a few large pictures.
_THREADS = min(os.cpu_count() or 1, 4)
_RUNNING: WeakSet["Examination"] = WeakSet()


class _Stopped(BaseException):
    """Unlike an `Exception`, it does not pass for a decoder's failure."""


class Examination:
    """Nothing runs until the first `wait`."""

    def __init__(
        self, groups: Sequence[Group], examiner: Examiner, done: Iterable[Group] = ()
    ) -> None:
        """`done` are groups that have been examined already."""
        self._groups, self._examiner = {group.key: group for group in groups}, examiner
        self._done = {group.key: group for group in done if group.key in self._groups}
        self._waiting, self._taken = deque(self._groups), set(self._done)
        self._changed, self._threads = threading.Condition(), list[threading.Thread]()
        self._stopped = False
        self._failure: Exception | None = None

    @property
    def groups(self) -> list[Group]:
        """Each as examined, if it has been."""
        return [self._done.get(key, group) for key, group in self._groups.items()]

    def get(self, key: bytes) -> Group | None:
        return self._done.get(key) or self._groups.get(key)

    def wait(self, groups: Sequence[Group], seconds: float | None = None) -> list[Group]:
        """Takes these next, or again if their files have changed, and gives them as they are."""
        keys = [group.key for group in groups]
        outdated = [
            k for k in keys if k in self._done and self._examiner.is_outdated(self._done[k])
        ]
        with self._changed:
            for key in outdated:
                del self._done[key]
                self._taken.discard(key)
            missing = [key for key in keys if key not in self._done]
            self._waiting.extendleft(key for key in reversed(missing) if key not in self._taken)
            self._start()

            def ready() -> bool:
                while missing and missing[-1] in self._done:
                    missing.pop()
                return not missing or self._failure is not None

            self._changed.wait_for(ready, seconds)
        if self._failure:
            raise self._failure
        return [self._done.get(key, self._groups[key]) for key in keys]

    def finish(self, *, progress: bool) -> list[Group]:
        try:
            with progress_bar("Comparing groups", len(self._groups) * progress, delay=2) as bar:
                while len(self._done) < len(self._groups):
                    with self._changed:
                        self._start()
                        self._changed.wait_for(lambda: not self._threads or self._failure, 0.2)
                    if self._failure:
                        raise self._failure
                    bar.update(len(self._done) - bar.n)
        finally:
            self.stop()
        return self.groups

    def stop(self) -> None:
        """Its threads end at their next chance."""
        self._stopped = True

    def _start(self) -> None:
        while self._waiting and len(self._threads) < _THREADS:
            self._threads.append(threading.Thread(target=self._work, daemon=True))
            self._threads[-1].start()
            _RUNNING.add(self)

    def _work(self) -> None:
        while key := self._take():
            try:
                group = self._examiner(self._groups[key], self._alive)
            except _Stopped:
                continue
            except Exception as error:
                self._failure, self._stopped = error, True
                continue
            with self._changed:
                self._done[key] = group
                self._changed.notify_all()

    def _take(self) -> bytes | None:
        with self._changed:
            while self._waiting and not self._stopped:
                if (key := self._waiting.popleft()) not in self._taken:
                    self._taken.add(key)
                    return key
            self._threads.remove(threading.current_thread())
            self._changed.notify_all()
            return None

    def _alive(self) -> None:
        if self._stopped:
            raise _Stopped


@atexit.register
def _stop_all() -> None:
    """A thread that is inside a decoder when Python ends can take the process down."""
    for examination in list(_RUNNING):
        examination.stop()
        for thread in list(examination._threads):
            thread.join(timeout=10)
