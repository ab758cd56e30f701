"""A worker that has run only calib's own code goes on to the next job."""

import multiprocessing
import os
import signal
from pathlib import Path

import pytest

import calib
from calib.execution import processes
from calib.execution.processes import end_idle_workers, run_isolated
from tests.making import counts, picture


def run(function, *, reuse=True):
    [(_, result)] = run_isolated(function, ["task"], workers=1, timeout=60, reuse=reuse)
    return result


def worker_id(*, reuse=True):
    return run(lambda task, alive: os.getpid(), reuse=reuse)


def process_with(pid):
    [process] = [child for child in multiprocessing.active_children() if child.pid == pid]
    return process


def test_a_worker_does_the_next_job_in_the_folder_that_its_parent_is_in_now(tmp_path, monkeypatch):
    first = worker_id()
    monkeypatch.chdir(tmp_path)
    assert run(lambda task, alive: (os.getpid(), Path.cwd())) == (first, tmp_path)


def test_a_job_that_does_not_reuse_workers_neither_takes_nor_leaves_one():
    first = worker_id()
    second = worker_id(reuse=False)
    assert second != first
    assert second not in [child.pid for child in multiprocessing.active_children()]


def test_a_worker_that_died_while_it_waited_costs_no_task(media):
    os.kill(worker_id(), signal.SIGKILL)
    assert counts(calib.scan(media)) == (10, 0, 0, 0)


def test_a_new_place_to_import_from_gets_a_new_worker(tmp_path, monkeypatch):
    first = process_with(worker_id())
    monkeypatch.syspath_prepend(tmp_path)
    assert worker_id() != first.pid
    first.join(60)
    assert first.exitcode == 0


def test_the_waiting_workers_can_be_ended():
    process = process_with(worker_id())
    end_idle_workers()
    assert not process.is_alive()


@pytest.mark.slow
def test_a_worker_exits_when_no_job_comes():
    def wait_briefly(task, alive):
        processes._IDLE_SECONDS = 0.5
        return os.getpid()

    process = process_with(run(wait_briefly))
    process.join(60)
    assert process.exitcode == 0
    assert worker_id() != process.pid


def test_a_function_of_the_user_never_runs_in_a_worker_that_stays(work):
    def noting_hash(image):
        (work / f"{os.getpid()}.pid").touch()
        return image.convert("L").resize((8, 1)).tobytes()

    (work / "photos").mkdir()
    picture(0).save(work / "photos/0.png")
    waiting = worker_id()
    calib.scan("photos", recipe=noting_hash)
    [used] = {int(path.stem) for path in work.glob("*.pid")} - {os.getpid()}
    assert used != waiting
    assert used not in [child.pid for child in multiprocessing.active_children()]
