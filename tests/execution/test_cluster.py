"""A real scheduler and two workers, started as the docs say, on loopback."""

import json
import operator
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import distributed
import pytest

import calib
from benchmarks.hashes import write_tables
from calib.execution import cluster
from calib.execution.executor import Local
from calib.search.hamming import index as hamming_index
from calib.search.hamming import multi_index
from tests.making import counts, picture, same

pytestmark = pytest.mark.slow


@contextmanager
def running(folder):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command += ["--scheduler-file", folder / "scheduler.json"]
        # Its HTTP port would otherwise be a fixed one, on every interface.
        command += ["--dashboard-address=127.0.0.1:0"]
        return subprocess.Popen(command, cwd=folder, start_new_session=True)

    def kill(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    processes = [start("scheduler", "--port=0"), *(start("worker", "--nthreads=1") for _ in "ab")]
    try:
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(
                client=client,
                address=json.loads((folder / "scheduler.json").read_text())["address"],
                kill=lambda number: kill(processes[number]),
            )
    finally:
        for process in processes:
            kill(process)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture
def doomed(tmp_path):
    with running(tmp_path) as started:
        yield started


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(hamming_index, "_TASK_PAIRS", 2_000_000)
    monkeypatch.setattr(multi_index, "_TASK_NANOSECONDS", 2e5)


def tasks_run(dask):
    return dask.client.run(lambda dask_worker: dask_worker.state.executed_count)


def outcome(lib, oracle=same, **kind):
    asked = []
    lib.label(oracle=lambda a, b: asked.append((a, b)) or oracle(a, b), budget=40, **kind)
    tables = lib.files(), lib.histogram(**kind).to_frame(), lib.tune(**kind).curve, lib.pairs(th=8)
    return asked, [table.to_csv() for table in tables]


def kill_after(monkeypatch, results, action):
    """Runs `action` once so many results have come, while other tasks are under way."""
    real, seen = cluster.Cluster._results, []

    def watched(*arguments, **options):
        for result in real(*arguments, **options):
            seen.append(None)
            if len(seen) == results:
                action()
            yield result

    monkeypatch.setattr(cluster.Cluster, "_results", watched)
    return seen


def test_a_cluster_gives_what_one_machine_does(dask, media, clips, cli):
    clips.rename(media / "clips")
    (media / "broken.jpg").write_bytes(b"not a picture")
    local, before = calib.scan(media, store="local.sqlite"), tasks_run(dask)
    scanned = cli("scan", media, "--scheduler", dask.address, "--json").json
    assert (scanned["hashed"], scanned["skipped"]) == (18, 1)
    assert all(count > before[worker] for worker, count in tasks_run(dask).items())
    for kind in ("image", "video"):
        shared = outcome(calib.open(client=dask.client), kind=kind)
        assert shared[0] and shared == outcome(local, kind=kind)
    before = sum(tasks_run(dask).values())
    assert cli("histogram", "--scheduler", dask.address).out == cli("histogram").out
    assert sum(tasks_run(dask).values()) > before
    (media / "0.png").rename(media / "moved.png")
    assert counts(calib.scan(media, client=dask.address)) == (0, 18, 1, 0)


def test_patches_are_searched_and_pixels_compared_on_the_workers(dask, album, monkeypatch):
    sent, submit = set(), cluster.Cluster._results

    def watched(executor, work, *arguments, **options):
        sent.add(work.__name__)
        return submit(executor, work, *arguments, **options)

    monkeypatch.setattr(cluster.Cluster, "_results", watched)
    spread = calib.scan(album, client=dask.client).pairs(kind="image", cutoff=0.5)
    assert {"_search_span", "_compare_block"} <= sent and len(spread) == 110
    assert spread.equals(calib.scan(album, store="local.sqlite").pairs(kind="image", cutoff=0.5))


def test_a_worker_killed_during_a_scan_costs_nothing(doomed, media, monkeypatch):
    for n in range(10, 50):
        picture(n).save(media / f"{n}.jpg")
    seen = kill_after(monkeypatch, 2, lambda: doomed.kill(1))
    lib = calib.scan(media, client=doomed.address)
    assert len(seen) > 4 and len(doomed.client.nthreads()) == 1
    assert outcome(lib) == outcome(calib.scan(media, store="local.sqlite"))


@pytest.mark.parametrize("exact_up_to", [10**6, 1000])
def test_a_worker_killed_during_a_count_costs_nothing(
    doomed, work, monkeypatch, small_tasks, exact_up_to
):
    monkeypatch.setattr(hamming_index, "EXACT_UP_TO", exact_up_to)
    hashes, truth = write_tables(work, 12_000, "clustered")
    local = calib.from_hashes(hashes, store="local.sqlite")
    expected = outcome(local, local.truth(truth))
    lib = calib.from_hashes(hashes, client=doomed.client)
    seen = kill_after(monkeypatch, 5, lambda: doomed.kill(2))
    lib.histogram()
    assert len(seen) > 20 and len(doomed.client.nthreads()) == 1
    assert outcome(lib, local.truth(truth)) == expected


def test_losing_every_worker_or_the_scheduler_is_explained(doomed, media, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKERLESS_SECONDS", 1)
    # The pause lets results finish, to be lost with their workers.
    kill_after(monkeypatch, 1, lambda: (time.sleep(3), doomed.kill(1), doomed.kill(2)))
    with pytest.raises(calib.CalibError, match="no workers"):
        calib.scan(media, client=doomed.address)
    hashed, unchanged, *_ = counts(calib.scan(media))
    assert hashed and unchanged and hashed + unchanged == 10
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 3)
    lib = calib.open(client=doomed.address)
    monkeypatch.setattr(cluster.Cluster, "_threads", lambda _: doomed.kill(0) or {"worker": 1})
    with pytest.raises(calib.CalibError, match="cluster failed"):
        lib.histogram()


def test_files_that_a_worker_sees_otherwise_are_read_here(dask, media, tmp_path, monkeypatch):
    """The workers' copy of the folder has one file out of date, and lacks the rest."""
    stale = tmp_path / "stale"
    stale.mkdir()
    picture(77).save(stale / "0.png")
    share = cluster.Cluster.share

    def elsewhere(executor, data):
        return share(executor, (replace(data[0], root=stale), *data[1:]))

    monkeypatch.setattr(cluster.Cluster, "share", elsewhere)
    with pytest.warns(calib.CalibWarning, match="does not see"):
        lib = calib.scan(media, client=dask.client)
    assert lib.files().equals(calib.scan(media, store="local.sqlite").files())


def test_a_worker_with_another_decoder_is_refused(dask, media, monkeypatch):
    monkeypatch.setitem(cluster._versions(), "pillow", "1.0")
    with pytest.raises(calib.CalibError, match="A worker has pillow"):
        calib.scan(media, client=dask.client)


def test_a_missing_scheduler_or_extra_is_explained(media, cli, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert (
            "No Dask scheduler answers" in cli("scan", media, "--scheduler", address, status=2).err
        )
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "phash-calib[dask]" in cli("scan", media, "--scheduler", address, status=2).err


def test_trials_and_the_matrix_are_read_by_the_workers_too(dask, media, monkeypatch):
    def results(client):
        lib = calib.scan(media, store=f"{bool(client)}.sqlite", client=client)
        files = [media / "0.png", media / "small/0.jpg"]
        ranking = lib.recipes(["dhash", "ahash"], oracle=same)
        found = ranking, lib.robustness(sample=2), calib.matrix(files, client=client)
        return [result.to_frame().to_csv() for result in found]

    expected = results(None)
    monkeypatch.setattr(Local, "read", lambda _, job, paths, timeout: map(pytest.fail, paths))
    assert results(dask.client) == expected


def test_shared_data_that_dask_forgets_with_a_lost_worker_is_sent_again(doomed):
    executor = cluster.Cluster(doomed.client)
    shared = executor.share(10)
    shared.future = doomed.client.submit(int, workers="gone", pure=False)  # it never runs
    doomed.kill(1)
    assert list(executor.map(operator.add, shared, [1, 2, 3])) == [11, 12, 13]
