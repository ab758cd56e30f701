"""Examines groups: chooses their representatives, and tells spare files from versions.

An `Examiner` does that for one group. An `Examination` runs it over many in threads, so that the
first are ready long before the last.
"""

import atexit
import os
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, repeat
from threading import Condition, Thread, current_thread
from typing import ClassVar
from weakref import WeakSet

import numpy as np
from threadpoolctl import threadpool_limits

from calib.cleanup.files.disk import NOT_THERE, OnDisk, absence_test, look_at
from calib.cleanup.groups.comparer import Comparer
from calib.cleanup.groups.group import Group, Member, Tie
from calib.cleanup.groups.picture_comparer import ComparePictures, PictureWorker, reuse_freed_memory
from calib.cleanup.groups.reference import Reference
from calib.cleanup.groups.representative import best_copy_first, choose_representative
from calib.cleanup.groups.spare import Comparison, SpareCheck
from calib.cleanup.versions.differences import Relation
from calib.collection.snapshot import Snapshot
from calib.core.media.kinds import Kind
from calib.core.opencv import opencv_in_one_thread
from calib.labelling.labels import Answers, pair_of
from calib.store.cache import Cache
from calib.text import progress as steps

# For each queue. A thread may hold a few large pictures.
_THREADS = min(os.cpu_count() or 1, 4)
# Of the groups that are waited for, one with more files than this must not hold up the others.
_CROWDED = 12
_STARTED: WeakSet[Thread] = WeakSet()
_UNREADABLE = "not compared, since it cannot be read"


@dataclass(frozen=True)
class Examiner:
    """Examines one group at a time, in any thread."""

    snapshot: Snapshot
    answers: Answers
    reference: Reference
    cache: Cache

    def __call__(
        self,
        group: Group,
        alive: Callable[[], None] = lambda: None,
        report: Callable[[float], None] = lambda _share: None,
        compare_pictures: ComparePictures | None = None,
    ) -> Group:
        """Gives the group as examined. It calls `alive` as it compares, which may raise.

        It gives `report` the share of the comparisons that is done. That falls back when a
        further file has to be compared with all the others. `compare_pictures` is as in `Comparer`.
        """
        members = self._as_on_disk(group)
        if all(member.on_disk.problem for member in members):  # as with imported hashes alone
            return _not_compared(group, [member.on_disk for member in members])
        by_content: dict[bytes, list[Member]] = {}
        for member in members:
            by_content.setdefault(member.content, []).append(member)
        paths = {member.on_disk.path for member in members}
        contents = [best_copy_first(same, self.reference, paths) for same in by_content.values()]
        heads = [copies[0] for copies in contents]
        compared: dict[tuple[int, int], Comparison] = {}

        def report_within_pair(share: float) -> None:
            rounds = len(compared) // (len(heads) - 1) + 1
            report((len(compared) + share) / (rounds * (len(heads) - 1)))

        comparer = Comparer(
            self.snapshot,
            self.cache,
            alive,
            report=report_within_pair,
            compare_pictures=compare_pictures,
        )

        def compare(first: int, second: int) -> Comparison:
            if (first, second) not in compared:
                report_within_pair(0)
                compared[first, second] = comparer.compare(heads[first], heads[second])
            return compared[first, second]

        @cache
        def ties_to(place: int) -> dict[int, Tie]:
            return self._ties(group, heads, place)

        best, why = choose_representative(
            heads,
            compare=compare,
            all_match=lambda place: bool(ties_to(place)),
            reference=self.reference,
            group=paths,
        )
        head, *its_copies = contents[best]
        reason = "; ".join(filter(None, [why, head.reason]))
        head = head._replace(tie=None, related=True, reason=reason)
        identical = Tie.identical(group.collection)
        others: list[tuple[Member, Comparison]] = [
            (copy._replace(tie=identical), Relation()) for copy in its_copies
        ]
        for place, tie in ties_to(best).items():
            others += [(copy._replace(tie=tie), compare(best, place)) for copy in contents[place]]
        check = SpareCheck(paths, self.reference, self.cache)
        return replace(group, members=check.members(head, others))

    def without_files(self, groups: Iterable[Group]) -> dict[Group, Group]:
        """Examines the groups of imported hashes whose files are not there. It needs no threads."""
        settings = self.snapshot.catalog.settings
        if not settings.imported:
            return {}
        root = settings.root
        is_absent = absence_test(root)
        examined = {}
        for group in groups:
            paths = [member.file.path for member in group.members]
            if all(map(is_absent, paths)):
                disks = [OnDisk(root, path, NOT_THERE) for path in paths]
                examined[group] = _not_compared(group, disks)
        return examined

    def spare_among(self, group: Group, going: Container[str]) -> set[str]:
        """Those of the files that are `going` of which one that stays holds everything."""
        members = self._as_on_disk(group)
        staying = [member for member in members if member.file.path not in going]
        check = SpareCheck({member.on_disk.path for member in members}, self.reference, self.cache)
        comparer = Comparer(self.snapshot, self.cache, alive=lambda: None)

        def is_held(member: Member, kept: Member) -> bool:
            tied = member._replace(tie=Tie({}, exact=member.content == kept.content))
            return check.against(kept, tied, comparer.compare(kept, member)).spare

        return {
            member.file.path
            for member in members
            if member.file.path in going and any(is_held(member, kept) for kept in staying)
        }

    def is_outdated(self, group: Group) -> bool:
        """Whether any file of an examined group has changed on its disk since."""
        catalog = self.snapshot.catalog
        return any(look_at(catalog, member.file) != member.disk for member in group.members)

    def _as_on_disk(self, group: Group) -> list[Member]:
        catalog = self.snapshot.catalog
        return [member._replace(disk=look_at(catalog, member.file)) for member in group.members]

    def _ties(self, group: Group, heads: Sequence[Member], best: int) -> dict[int, Tie]:
        """What joins each other content to `best`. It is empty unless they all match that."""
        if not best:
            return {place: head.tie for place, head in enumerate(heads) if place and head.tie}
        assert group.rule is not None, "its files are all identical"
        target = np.array([heads[best].item])
        ties = {}
        for place, head in enumerate(heads):
            if place != best:
                _, measures = group.collection.index.neighbours(
                    head.item, target, group.rule.setting
                )
                if not len(measures):
                    return {}
                answer = self.answers.get(pair_of(head.content, heads[best].content))
                ties[place] = Tie.of(group.collection, measures[0].tolist(), answer)
        return ties


def _not_compared(group: Group, disks: Sequence[OnDisk]) -> Group:
    """A group in which no file can be read, as examined. Its leader represents it."""
    leader, runner_up, *_ = group.members
    reasons = chain([leader.priority.reason_over(runner_up.priority)], repeat(_UNREADABLE))
    members = list(map(Member.not_compared, group.members, disks, reasons))
    return Group(members, group.collection, group.rule)


class _Stopped(BaseException):
    """Ends a comparison. Unlike an `Exception`, it does not pass for a decoder's failure."""


@dataclass
class _Queue:
    keys: deque[bytes] = field(default_factory=deque)
    threads: list[Thread] = field(default_factory=list)


class Examination:
    """Examines many groups in threads. `done` are groups that have been examined already.

    Nothing runs until it is waited for. Of several examinations, only the one that was last waited
    for takes new work.
    """

    _latest: ClassVar[int | None] = None
    _exiting: ClassVar[bool] = False

    def __init__(
        self, groups: Sequence[Group], examiner: Examiner, done: Iterable[Group] = ()
    ) -> None:
        self._groups = {group.key: group for group in groups}
        self._examiner = examiner
        self._done = {group.key: group for group in done if group.key in self._groups}
        self._taken = set(self._done)
        self._under_way: dict[bytes, float] = {}
        self._changed = Condition()
        self._stopped = False
        self._failure: Exception | None = None
        self._queues = defaultdict[Kind | None, _Queue](_Queue)
        for group in groups:
            self._queue_of(group).keys.append(group.key)

    @property
    def groups(self) -> list[Group]:
        """All the groups, each as examined if it has been."""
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
            missing.sort(key=lambda key: len(self._groups[key].members) > _CROWDED)
            for key in reversed(missing):
                self._queue_of(self._groups[key]).keys.appendleft(key)

        def ready() -> bool:
            while missing and missing[-1] in self._done:
                missing.pop()
            return not missing

        self._run_until(ready, seconds)
        return [self._done.get(key, self._groups[key]) for key in keys]

    def finish(self, *, progress: bool) -> list[Group]:
        """Waits for all the groups, and gives them."""
        total = len(self._groups)
        if not total:  # as with hashes alone, which need no OpenCV
            return []
        reuse_freed_memory()
        bar = steps.progress("Comparing groups", total, shown=progress)
        try:
            # Its own threads take all the cores.
            with bar as step, threadpool_limits(1), opencv_in_one_thread():
                while not self._run_until(lambda: len(self._done) == total, 0.2):
                    step.done = len(self._done)
                    step.under_way = {
                        self._groups[key].members[0].file.path: share
                        for key, share in self._under_way.copy().items()
                    }
        finally:
            self.stop()
        return self.groups

    def stop(self) -> None:
        """Makes its threads end at their next chance."""
        self._stopped = True

    def _queue_of(self, group: Group) -> _Queue:
        """The queue for a group. Each kind has one, since a film must not hold up the rest."""
        kind = group.collection.catalog.media_kind(group.members[0].file)
        return self._queues[None if group.identical else kind]

    def _run_until(self, ready: Callable[[], bool], seconds: float | None) -> bool:
        """Starts threads, and waits until `ready` or for so many seconds. It gives `ready()`."""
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
        with closing(PictureWorker(self._alive)) as worker:
            while key := self._take(queue):
                self._examine(key, worker, groups_left=len(queue.keys))

    def _examine(self, key: bytes, worker: PictureWorker, *, groups_left: int) -> None:
        try:
            self._done[key] = self._examiner(
                self._groups[key],
                alive=self._alive,
                report=partial(self._under_way.__setitem__, key),
                compare_pictures=worker.for_next_group(groups_left=groups_left),
            )
        except _Stopped:
            return
        except Exception as error:
            self._failure = error
            self._stopped = True
        finally:
            self._under_way.pop(key, None)

    def _take(self, queue: _Queue) -> bytes | None:
        """The key of the next group to examine, or None if this thread is to end."""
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
    """Ends all threads, since one inside a decoder as Python ends can take the process down."""
    Examination._latest = None
    Examination._exiting = True
    for thread in list(_STARTED):
        thread.join(timeout=10)
