import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import calib
from calib.execution import executor
from calib.execution.processes import Lost, run_isolated
from tests.making import counts, picture, same, snapshot


def test_a_rescan_reads_only_what_changed(media):
    assert counts(calib.scan(media)) == (10, 0, 0, 0)
    assert counts(calib.scan(media)) == (0, 10, 0, 0)
    picture(50).save(media / "5.png")
    picture(51).save(media / "new.PNG")
    (media / "4.png").unlink()
    lib = calib.scan(media)
    assert counts(lib) == (2, 8, 0, 1)
    hashes = lib.files().set_index("path")["hash"]
    assert hashes["5.png"] == calib.fingerprint(media / "5.png").hex


def test_another_recipe_keeps_labels_and_old_hashes(media):
    calib.scan(media).label(oracle=same)
    labelled = len(calib.open().labels())
    assert counts(calib.scan(media, recipe="dhash-12"))[0] == 10
    assert calib.scan(media).recipe == "dhash-12"
    assert len(calib.open().labels()) == labelled >= 4
    assert not calib.open().tune().certified
    assert counts(calib.scan(media, recipe="phash+patches"))[:2] == (0, 10)
    assert calib.open().tune().certified


def test_bad_files_are_listed_with_a_reason(media):
    (media / "empty.jpg").touch()
    (media / "page.jpg").write_text("<html>")
    (media / "cut.png").write_bytes((media / "0.png").read_bytes()[:3000])
    (media / "gone.jpg").symlink_to("nowhere")
    (media / "loop").symlink_to(media)
    (media / "clip.mp4").write_text("video")
    (media / "notes.txt").write_text("no picture")
    os.mkfifo(media / "pipe.jpg")
    picture(1).save(media / "moving.gif", save_all=True, append_images=[picture(2)])
    Image.new("RGB", (40, 40), "red").save(media / "red.png")
    lib = calib.scan(media)
    files = lib.files().set_index("path")
    reasons = files.query("status == 'skipped'")["reason"]
    expected = {
        "empty.jpg": "empty",
        "page.jpg": "not a picture",
        "cut.png": "truncated",
        "gone.jpg": "No such file",
        "clip.mp4": "not a video",
        "pipe.jpg": "not a regular file",
    }
    assert set(reasons.index) == set(expected)
    assert all(text in reasons[name] for name, text in expected.items())
    assert (files.status["red.png"], files.kind["moving.gif"]) == ("flat", "video")
    assert counts(lib) == (12, 0, 6, 0)
    assert counts(calib.scan(media)) == (0, 12, 6, 0)


def misbehave(task, alive):
    for _ in range(50 * (task == "slow")):
        time.sleep(0.1)
        alive()
    if task == "hang":
        time.sleep(600)
    if task == "freeze":
        os.kill(os.getpid(), signal.SIGSTOP)
    if task == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    return task.upper()


@pytest.mark.slow
def test_a_hang_or_a_crash_costs_one_task_and_slow_progress_none():
    tasks = ["slow", "a", "hang", "b", "crash", "freeze", "c", "d"]
    earlier = set(multiprocessing.active_children())
    results = dict(run_isolated(misbehave, tasks, workers=2, timeout=3))
    assert results.pop("hang") == results.pop("freeze") == Lost("not decoded within 3 seconds")
    assert results.pop("crash") == Lost("the decoder crashed, or ran out of memory")
    assert set(multiprocessing.active_children()) <= earlier
    assert results == {"slow": "SLOW", "a": "A", "b": "B", "c": "C", "d": "D"}


def test_an_interrupted_scan_resumes_and_gives_no_figures_meanwhile(media, monkeypatch):
    real = executor.run_isolated

    def interrupted(attempt, paths, **options):
        yield from real(attempt, paths[:3], **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(executor, "run_isolated", interrupted)
        calib.scan(media)
    with pytest.raises(calib.StoreError, match="7 files to go"):
        calib.open().histogram()
    assert counts(calib.scan(media)) == (7, 3, 0, 0)


def test_exact_copies_are_one_item_but_are_listed(media):
    before = calib.scan(media).histogram().counts
    shutil.copy(media / "0.png", media / "twin.png")
    for name in ("flat-a.png", "flat-b.png"):
        Image.new("L", (9, 9)).save(media / name)
    lib = calib.scan(media)
    assert (lib.histogram().counts == before).all()
    pairs = lib.pairs(th=6)
    assert pairs.query("exact")[["a", "b"]].values.tolist() == [
        ["0.png", "twin.png"],
        ["flat-a.png", "flat-b.png"],
    ]
    assert ["small/0.jpg", "twin.png"] in pairs[["a", "b"]].values.tolist()
    lib.label(oracle=same)
    row = lib.tune().curve.iloc[6]
    assert (row.files_flagged, row.largest_group) == (len({*pairs.a, *pairs.b}), 3)


def test_a_second_folder_of_the_same_name_is_refused_with_both_ways_on(media, tmp_path, cli):
    calib.scan(media).label(oracle=same)
    labels = calib.open().labels()
    moved = Path(shutil.move(media, tmp_path / "elsewhere" / "media"))
    message = cli("scan", moved, status=2).err
    assert "--library OTHER" in message and "--library media" in message
    cli("scan", moved, "--library", "media")
    assert calib.open().root == moved.resolve()
    assert calib.open().labels().equals(labels)


def test_a_bare_rescan_finds_the_library_under_its_own_name(media, cli):
    cli("scan", media, "--library", "holiday")
    assert cli("scan", media, "--json").json["library"] == "holiday"


def test_an_emptied_folder_empties_nothing(media):
    calib.scan(media)
    shutil.rmtree(media)
    media.mkdir()
    with pytest.raises(calib.BadInput, match="no pictures"):
        calib.scan(media)
    assert len(calib.open().files()) == 10


def test_media_is_untouched_and_outputs_are_not_scanned(media, monkeypatch):
    before = snapshot(media)
    lib = calib.scan(media)
    lib.label(oracle=same)
    lib.export()
    lib.report()
    with pytest.raises(calib.BadInput, match="never writes over"):
        lib.export_labels(media / "0.png")
    assert snapshot(media) == before

    monkeypatch.chdir(media)
    picture(9).save(calib.scan(".").report().with_name("plot.png"))
    assert counts(calib.scan(".")) == (0, 10, 0, 0)


@pytest.mark.slow
def test_the_python_example_runs_as_a_plain_script(media, work):
    (work / "example.py").write_text(
        f"""
import calib
from pathlib import Path
print("started")
same = lambda a, b: Path(a).stem == Path(b).stem
lib = calib.scan("~/media")
lib.histogram().plot()
lib.label()
lib.label(oracle=same, budget=200, precision=0.95, seed=0)
tuning = lib.tune(precision=0.95)
tuning.plot()
tuning.export("config.toml")
rule = calib.load_config("config.toml")
print(rule.matches("{media}/0.png", "{media}/small/0.jpg"), rule.matches("{media}/0.png", "{media}/1.png"))
"""  # noqa: E501
    )
    environment = os.environ | {"HOME": str(media.parent), "MPLBACKEND": "Agg"}
    done = subprocess.run(
        [sys.executable, "example.py"], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "started\nTrue False\n", done.stderr
    assert "10 of 10" in done.stderr


def test_a_rescan_that_finds_nothing_new_keeps_the_comparisons(media):
    lib = calib.scan(media)
    counted = lib.histogram().counts
    calib.scan(media)
    assert lib.histogram().counts is counted
    (media / "0.png").unlink()
    calib.scan(media)
    assert lib.histogram().files == 9
