import csv
import runpy
import shutil
from functools import cache
from random import Random

import av
import numpy as np
import pytest

import calib
from benchmarks.mixed import Trial
from benchmarks.reported import wrongly_spare
from benchmarks.spare import originals_and_copies, with_representatives
from benchmarks.truths import read_groups
from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading_video
from tests.making import snapshot, video
from tests.reusing import copy_store

pytestmark = pytest.mark.slow


def test_photos_estimates_are_near_the_truth_and_the_config_gives_its_pairs(shared, work):
    scanned = calib.scan(shared / "photos/media", recipe="phash")
    oracle, pairs = scanned.truth(shared / "photos/truth.csv"), scanned.pairs(th=14)
    pairs["true"] = list(map(oracle, pairs.a, pairs.b))
    truth = [pairs.true[pairs.distance <= th].mean() for th in (10, 12, 14)]

    values = np.array([int(text, 16) for text in scanned.files()["hash"]], np.uint64)
    every = np.bitwise_count(values[:, None] ^ values)[np.triu_indices(values.size, 1)]
    assert (scanned.histogram().counts == np.bincount(every, minlength=64)).all()

    errors = []
    for seed in range(20):
        lib = calib.open(shutil.copy(scanned.store, work / f"{seed}.sqlite"))
        lib.label(oracle=oracle, budget=200, seed=seed, hash_only=True)
        tuning = lib.tune()
        errors.append(abs(tuning.curve.precision[[10, 12, 14]] - truth))
        assert len(lib.pairs(config=lib.export())) == tuning.curve.pairs[tuning.th]
    assert np.mean(errors, axis=0).max() <= 0.05


def test_receipts_get_no_plain_threshold_and_the_step_that_helps(shared, cli):
    cli("scan", shared / "receipts/media", "--recipe", "phash")
    cli("label", "--truth", shared / "receipts/truth.csv", "--hash-only")
    tuning = cli("tune", "--json").json
    assert tuning["th"] is None and "between pages" in tuning["false_matches"]["summary"]
    assert "th=10 would match" in tuning["advice"] and "without `--hash-only`" in tuning["advice"]
    assert "longer hash" not in tuning["advice"]


def test_icons_get_a_verified_rule_that_holds(shared, work):
    [outcome], _ = Trial(shared / "icons", work).run(0, [360])
    assert outcome.verified and outcome.found > 250
    assert not (outcome.wrong_for_pairs or outcome.wrong_for_files)


def test_photos_get_a_verified_rule_in_few_labels_and_a_plain_threshold_in_few_more(
    shared, photos_store, work
):
    copy_store(photos_store, work / "photos.sqlite")
    trial = Trial(shared / "photos", work)
    [early, late], _ = trial.run(0, [120, 360])
    assert early.verified and early.found >= 780 and late.found >= 850
    assert late.plain_held >= 0.9 and late.plain_error <= 0.05
    lib, fresh = (calib.open(copy_store(trial.store, work / f"{n}.sqlite")) for n in "ab")
    lib.label(oracle=trial.same, budget=360)
    more, afresh = (
        each.label(oracle=trial.same, hash_only=True, budget=400) for each in (lib, fresh)
    )
    assert lib.tune().certified and lib.tune().cutoff is None
    assert more.asked <= afresh.asked - 80


def test_videos_are_certified_and_the_config_gives_their_pairs(shared, cli):
    truth = shared / "videos/truth.csv"
    cli("scan", shared / "videos/media")
    cli("label", "--truth", truth)
    assert cli("tune", "--json").json["certified"]
    cli("export")
    oracle = calib.open().truth(truth)
    true = [oracle(pair["a"], pair["b"]) for pair in cli("pairs", "--json").json]
    assert true.count(True) >= 33 and true.count(False) <= 1


def test_a_take_that_was_cut_into_another_order_matches(shared):
    clip = shared / "videos/media/lp_d13.mp4"
    with reading_video(clip) as source:
        frames = [frame.fitted(256) for frame in every(1 / 30, source.frames())]
    third = len(frames) // 3
    copy = video("copy.mp4", frames[2 * third :] + frames[third : 2 * third] + frames[:third], 30)
    assert calib.Config(video=calib.Rule("dense+patches", 10, 0.9)).matches(clip, copy)


def test_no_reported_original_is_spare(shared, work):
    with (shared / "reported/expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["expect"] == "keep-a"]
    assert len(rows) >= 13
    for row in rows:
        lib = calib.scan(shared / "reported" / row["case"])
        table = lib.groups(th=10, cutoff=0.6).set_index("path")
        a, b = (row[side].partition("/")[2] for side in "ab")
        assert not table.spare[a] and table.group[a] == table.group[b], row
        both_have_their_own = "montage" in row["case"] or "overlapping" in row["case"]
        assert table.suggested[a] or both_have_their_own, row


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg on PATH")
@pytest.mark.parametrize("seed", range(8))
def test_no_file_with_something_of_its_own_is_spare_whatever_it_was_made_from(shared, work, seed):
    maker = runpy.run_path(str(shared.parent / "make_reported.py"))["build"].__globals__
    if seed:
        rng = Random(seed)
        photos = rng.sample(maker["photos"](), 100)
        clips = rng.sample(long_clips(shared), len(maker["CLIPS"]))
        maker.update(photos=lambda: photos, CLIPS=dict(zip(maker["CLIPS"], clips, strict=True)))
    rows = maker["build"](work, [case for case in maker["CASES"] if case.startswith("keep_")])
    with (work / "expected.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("case", "a", "b", "expect", "why"), *rows])
    lost, checked = wrongly_spare(work, work)
    assert not lost and checked >= 17


def long_clips(shared):
    def seconds(path):
        with av.open(path) as container:
            return (container.duration or 0) / av.time_base

    return [path.name for path in sorted((shared / "videos/media").iterdir()) if seconds(path) > 5]


def test_a_bar_on_one_side_is_called_a_border_and_nothing_else(shared):
    table = calib.scan(shared / "reported/one_sided_bar").groups(th=10, cutoff=0.6)
    assert list(table.path) == ["plain.mp4", "low_bar.mp4"]
    assert table.reason[1].startswith("not shown to be a lesser copy, an added border;")


def test_the_originals_in_photos_stay_and_their_plain_copies_are_spare(photos_lib):
    figures = originals_and_copies(photos_lib, photos_lib.groups(th=10)).values()
    lost, suggested, spare = (count / total for count, total in figures)
    assert lost <= 0.01 and suggested >= 0.9 and spare >= 145 / 151


def test_receipts_that_look_alike_are_not_spare(shared):
    truth = read_groups(shared / "receipts")
    table = with_representatives(calib.scan(shared / "receipts/media").groups(th=10), truth)
    assert (~table.true).sum() > 100 and not (table.spare & ~table.true).any()


def test_awkward_files(shared, cli):
    folder = shared / "awkward"
    before = snapshot(folder)
    cli("scan", folder)
    status = {file["path"]: file["status"] for file in cli("files", "--json").json}
    pairs = cli("pairs", "--th", 10, "--cutoff", 0.6, "--json").json
    matches = {frozenset((pair["a"], pair["b"])) for pair in pairs}
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(status)
    for row in rows:
        name, expected = row["file"], row["expect"]
        if expected in ("flat", "skipped", "damaged"):
            assert status[name] == expected.replace("damaged", "partial"), name
        else:
            assert status[name] == "ok", name
            assert ({name, row["reference"]} in matches) == expected.startswith("same"), name
    assert snapshot(folder) == before


def test_reported_files_are_read_and_matched(shared):
    with (shared / "reported/expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["expect"] != "keep-a"]
    assert len(rows) >= 25
    config = calib.Config(image=calib.Rule("phash", 10), video=calib.Rule("dense", 10, 0.6))
    read = cache(lambda name: config.fingerprint(shared / "reported" / name))
    for row in rows:
        a, b = read(row["a"]), read(row["b"] or row["a"])
        assert a.hash and b.hash and config.matches(a, b) == (row["expect"] != "no-match"), row
