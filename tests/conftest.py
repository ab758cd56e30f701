import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest
from hypothesis import settings

import calib
from calib.app.cli import main
from calib.core.kernels import Kernel
from tests.making import film, hash_rows, hash_table, picture, scene, video, with_files
from tests.reusing import library_of_copy, made_once, scanned_once

# The tests run side by side already, and idle BLAS threads would spin on their cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
matplotlib.use("Agg")
# Kernels are compiled, so that no test depends on those before it. See also test_kernels.py.
Kernel.seconds_spent = float("inf")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"shared", "made_clips"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """Every test runs in an empty working folder of its own."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in [name for name in os.environ if name.startswith("CALIB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("calib.text.progress.QUIET_SECONDS", 3600)  # or a busy machine adds lines
    return folder


@pytest.fixture(autouse=True)
def one_worker(request, monkeypatch):
    """For a few small files, a second worker only takes its start from the other test's core."""
    if not {"shared", "command"} & set(request.fixturenames):
        monkeypatch.setattr("calib.execution.processes.MAX_DEFAULT_WORKERS", 1)


@pytest.fixture
def media(tmp_path):
    """Six pictures, and a smaller copy of each of the first four."""
    folder = tmp_path / "media"
    (folder / "small").mkdir(parents=True)
    for n in range(6):
        picture(n).save(folder / f"{n}.png")
        if n < 4:
            picture(n).reduce(2).save(folder / "small" / f"{n}.jpg")
    return folder


@pytest.fixture(scope="session")
def made_album(tmp_path_factory):
    def make(folder):
        (folder / "sent").mkdir()
        for n in range(110):
            (image := scene(n)).save(folder / f"{n}.jpg", quality=90)
            image.reduce(2).save(folder / f"sent/{n}.jpg", quality=70)

    return made_once(tmp_path_factory, "album", make)


@pytest.fixture
def album(made_album, tmp_path):
    """110 photographs, and a smaller copy of each: enough for contact sheets."""
    return shutil.copytree(made_album, tmp_path / "album")


@pytest.fixture
def album_store(made_album, tmp_path_factory):
    return scanned_once(tmp_path_factory, "album", made_album)


@pytest.fixture
def album_lib(album_store, album):
    """The album, scanned."""
    return library_of_copy(album_store, album)


@pytest.fixture(scope="session")
def made_clips(tmp_path_factory):
    def make(folder):
        (folder / "cut").mkdir()
        for n in range(4):
            video(folder / f"{n}.mp4", film(n))
        for n in range(3):
            video(folder / "cut" / f"{n}.mkv", film(n)[15 + 30 * n :])
        video(folder / "episode.mp4", film(3)[:44] + film(9)[:80])

    return made_once(tmp_path_factory, "clips", make)


@pytest.fixture
def clips(made_clips, tmp_path):
    """Four films, a trimmed copy of three, and an episode that opens like the fourth."""
    return shutil.copytree(made_clips, tmp_path / "clips")


@pytest.fixture(scope="session")
def made_sample(tmp_path_factory):
    def make(home):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CALIB_HOME", str(home))
            calib.sample_library()

    return made_once(tmp_path_factory, "sample", make) / "data" / "calib-demo"


@pytest.fixture
def sample(made_sample, work):
    """The sample library's files, where calib would otherwise build them again."""
    return shutil.copytree(made_sample, work / "data" / made_sample.name)


@pytest.fixture
def lib(work):
    """Imported hashes: duplicates out to 10 bits, and look-alikes from 8."""
    return calib.from_hashes(hash_table(work / "hashes.csv"))


@pytest.fixture
def shown_lib(work):
    """The same, with a file behind each hash, so that a person can answer."""
    return calib.from_hashes(hash_table(work / "hashes.csv", with_files(work, hash_rows())))


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["calib", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        out, err = capsys.readouterr()
        assert exit_.value.code == status, err
        document = json.loads(out) if "--json" in arguments and status < 2 else None
        return SimpleNamespace(out=out, err=err, json=document)

    return run


@pytest.fixture
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real libraries in ../shared/data are not here")
    return folder


@pytest.fixture
def photos_store(shared, tmp_path_factory):
    """A store of the real photos, for a test to copy."""
    return scanned_once(tmp_path_factory, "photos", shared / "photos/media")


@pytest.fixture
def photos_lib(photos_store, shared):
    """The real photos, scanned."""
    return library_of_copy(photos_store, shared / "photos/media")


@pytest.fixture
def command():
    """For running calib as a process of its own."""
    return [sys.executable, "-m", "calib"]
