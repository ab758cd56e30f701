"""The worker processes that compare the pictures of many groups."""

import multiprocessing
import os
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import calib
from calib.cleanup.groups import comparer, picture_comparer
from calib.cleanup.groups.picture_comparer import PictureComparer, PictureFile, PictureWorker
from calib.errors import UnreadableFile
from calib.execution import processes
from calib.execution.processes import DedicatedWorker
from tests.cleanup.test_effort import SIZE, recorded
from tests.making import photo


@pytest.fixture
def at_once(monkeypatch):
    """Starts a worker for the first group, and waits for it."""
    start = DedicatedWorker.start

    def start_and_wait(worker):
        start(worker)
        deadline = time.monotonic() + 60
        while worker._worker and not worker.is_ready() and time.monotonic() < deadline:
            time.sleep(0.01)

    monkeypatch.setattr(picture_comparer, "_MANY_GROUPS", 0)
    monkeypatch.setattr(picture_comparer, "_FEW_PAIRS", 0)
    monkeypatch.setattr(DedicatedWorker, "start", start_and_wait)


def save_groups(count, folder=Path()):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        original = folder / f"{number}.jpg"
        photo(number, SIZE).save(original, quality=95)
        Image.open(original).save(folder / f"{number}-resaved.jpg", quality=60)
        ImageOps.crop(Image.open(original), 3).save(folder / f"{number}-cropped.jpg")


def files(*names):
    return [PictureFile(Path(name).resolve(), None) for name in names]


def test_workers_give_the_groups_that_threads_do(work, monkeypatch, request):
    save_groups(6, work / "media")
    lib = calib.scan("media")
    in_threads = lib.groups(th=16)
    monkeypatch.setattr(comparer, "_METHOD", "another, so that the cache is of no use")
    request.getfixturevalue("at_once")
    decoded_here = recorded(monkeypatch, picture_comparer, "read_still")
    answered = recorded(monkeypatch, DedicatedWorker, "answer")
    in_workers = lib.groups(th=16)
    assert in_workers.equals(in_threads) and in_workers.spare.sum() == 6
    assert len(answered) >= 12 and not decoded_here


def test_a_worker_starts_only_for_many_groups_that_are_not_in_the_cache(work, monkeypatch):
    save_groups(8, work / "media")
    lib = calib.scan("media")
    monkeypatch.setattr(picture_comparer, "_FEW_PAIRS", 1)
    started = []
    monkeypatch.setattr(DedicatedWorker, "start", lambda worker: started.append(worker))
    lib.groups(th=0)
    assert not started
    monkeypatch.setattr(picture_comparer, "_MANY_GROUPS", 0)
    lib.groups(th=16)
    assert started
    started.clear()
    lib.groups(th=16)
    assert not started


def test_a_worker_names_an_unreadable_picture_and_goes_on(work, monkeypatch, at_once):
    save_groups(1)
    Path("broken.jpg").write_bytes(b"no picture")
    decoded_here = recorded(monkeypatch, picture_comparer, "read_still")
    with closing(PictureWorker(lambda: None)) as worker:
        compare = worker.for_next_group(groups_left=1)
        with pytest.raises(UnreadableFile, match=r"broken\.jpg"):
            compare(*files("0.jpg", "broken.jpg"))
        assert compare(*files("0.jpg", "0-resaved.jpg")).holds
    assert not decoded_here


def test_a_worker_reads_a_picture_afresh_for_the_next_group(work, at_once):
    save_groups(1)
    pair = files("0.jpg", "0-resaved.jpg")
    with closing(PictureWorker(lambda: None)) as worker:
        assert worker.for_next_group(groups_left=1)(*pair).holds
        photo(1, SIZE).save("0-resaved.jpg")
        assert not worker.for_next_group(groups_left=1)(*pair).holds


def test_the_thread_takes_over_from_a_lost_worker(work, at_once):
    save_groups(1)
    pair = files("0.jpg", "0-resaved.jpg")
    processes.end_idle_workers()
    others = set(multiprocessing.active_children())
    with closing(PictureWorker(lambda: None)) as worker:
        compare = worker.for_next_group(groups_left=1)
        [process] = set(multiprocessing.active_children()) - others
        os.kill(process.pid, signal.SIGTERM)
        assert compare(*pair) == PictureComparer()(*pair)
        assert worker.for_next_group(groups_left=1)(*pair).holds
    assert set(multiprocessing.active_children()) <= others


def test_a_process_that_may_have_no_children_compares_by_itself(work, monkeypatch, at_once):
    save_groups(1)
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    decoded_here = recorded(monkeypatch, picture_comparer, "read_still")
    with closing(PictureWorker(lambda: None)) as worker:
        assert worker.for_next_group(groups_left=1)(*files("0.jpg", "0-resaved.jpg")).holds
    assert len(decoded_here) == 2


def test_a_wait_for_a_worker_can_be_broken_off(at_once):
    def stop():
        raise InterruptedError

    with closing(DedicatedWorker(time.sleep)) as worker:
        worker.start()
        with pytest.raises(InterruptedError):
            worker.answer(600, stop)
