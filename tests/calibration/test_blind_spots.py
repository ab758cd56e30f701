"""`calib robustness` and the second opinion."""

import math

import numpy as np
import pytest
from PIL import Image, ImageOps

import calib
from benchmarks.second_opinion import counts
from benchmarks.simulation import Known
from tests.making import picture, press, same, shot, snapshot, tune, video

EDITS = {"recompress", "resize", "crop", "watermark", "border", "colour", "tilt", "turn", "mirror"}


def recalls(result, th):
    frame = result.to_frame()
    return frame[frame.th == th].set_index("edit").recall


def test_robustness_needs_no_labels_and_leaves_the_media_alone(media, cli):
    lib, before = calib.scan(media, recipe="phash"), snapshot(media)
    run = cli("robustness", "--json")
    at_ten = {row["edit"]: row["recall"] for row in run.json if row["th"] == 10}
    assert at_ten.keys() == EDITS and not any(row["certified"] for row in run.json)
    assert at_ten["recompress"] == at_ten["resize"] == 1 and at_ten["mirror"] == at_ten["turn"] == 0
    assert "--recipe phash+patches" in run.err and "verified_recall" not in run.json[0]
    assert snapshot(media) == before and (lib.reports / "robustness.png").stat().st_size
    assert lib.labels().empty and cli("robustness", "--json").json == run.json


def test_robustness_recommends_no_threshold(media, cli):
    result = calib.scan(media).robustness(sample=2)
    assert not hasattr(result, "th") and "first" not in result.to_frame()
    assert (
        "not certified" in result.summary
        and not result.certified
        and "`calib label`" in result.advice
    )
    assert "*" not in cli("robustness", "--sample", 2).out


def test_robustness_takes_a_hash_of_16_bits(media):
    result = calib.scan(media, recipe="imagehash:ahash-4").robustness(sample=2)
    assert result.table.columns == ["Edit", "th=1", "th=2", "th=4"] and "th=2" in result.summary


def test_the_options_mend_what_it_shows(media):
    result = calib.scan(media, recipe="phash+mirror+turns+borders").robustness(sample=6)
    assert result.files == 6 and (recalls(result, 6)[["mirror", "turn", "border"]] == 1).all()
    assert len(result.plot().figure.axes) == 2


def test_robustness_passes_over_a_lost_file_and_takes_odd_ones(media):
    picture(7).resize((3, 2)).save(media / "tiny.png")
    picture(8).convert("P").save(media / "palette.gif")
    Image.fromarray(np.asarray(picture(9).convert("L")).astype(np.uint16) * 257).save(
        media / "deep.png"
    )
    for recipe in ("phash", "imagehash:dhash"):
        lib = calib.scan(media, recipe=recipe)
        (media / "5.png").rename(media.parent / "5.png")
        with pytest.warns(calib.CalibWarning, match="leaves out 1 of the files, such as 5.png"):
            assert lib.robustness().files == 12
        (media.parent / "5.png").rename(media / "5.png")


def test_robustness_refuses_hashes_that_it_cannot_make(lib):
    with pytest.raises(calib.RecipeMismatch, match="another program made"):
        lib.robustness()


@pytest.mark.slow
def test_videos_are_trimmed_and_retimed_too(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    for n in range(2):
        video(folder / f"{n}.mp4", shot(n), sound=tune(n, 4))
    assert recalls(calib.scan(folder).robustness(), 10)["mirror"] == 1
    plain = recalls(calib.scan(folder, video_recipe="dense").robustness(), 10)
    assert set(plain.index) == EDITS | {"trim", "frame rate"}
    assert plain["trim"] == plain["frame rate"] == 1 and plain["mirror"] == 0
    assert recalls(calib.scan(folder, video_recipe="dense+audio").robustness(), 10)["mirror"] == 1


@pytest.fixture
def mirrored(media):
    (media / "mirrored").mkdir()
    for n in (0, 4, 5):
        ImageOps.mirror(picture(n)).save(media / "mirrored" / f"{n}.png")
    return calib.scan(media, recipe="phash")


def test_a_second_opinion_counts_only_what_lies_beyond_the_radius(mirrored, cli):
    unlabelled = mirrored.second_opinion("phash+mirror")
    assert math.isnan(unlabelled.missed) and "--recipe phash+mirror --label" in unlabelled.advice
    opinion = mirrored.second_opinion("phash+mirror", oracle=same)
    labels = mirrored.labels()
    assert (opinion.missed_low, opinion.missed_high, opinion.labels) == (4, 4, opinion.candidates)
    assert labels.distance.min() > opinion.radius
    assert cli("second-opinion", "--recipe", "phash+mirror", "--json").json["missed"] == 4
    assert mirrored.recipe == "phash"
    with pytest.raises(calib.BadInput, match="own recipe"):
        mirrored.second_opinion("phash")


def test_its_questions_come_in_the_widget_and_leave_the_main_sample_alone(mirrored):
    mirrored.label(oracle=same)
    curve, widget = mirrored.tune().curve, mirrored.label_second_opinion("phash+mirror")
    while widget.state()["pair"]:
        press(widget, "unsure")
    opinion = mirrored.second_opinion("phash+mirror")
    assert opinion.settled and opinion.missed == opinion.candidates > 0
    assert mirrored.tune().curve.equals(curve)


@pytest.mark.parametrize(
    "bands",
    [
        {1: (30, 5), 2: (40, 60), 3: (30, 400), 4: (20, 1200), 5: (10, 2500)},
        {1: (0, 50), 2: (0, 500), 3: (150, 2000)},
        {1: (900, 100), 2: (700, 700)},
    ],
)
@pytest.mark.slow
def test_its_interval_holds_the_true_count(bands):
    known = Known.built(bands)
    value, low, high = np.array([counts(known, seed, (200,))[0] for seed in range(40)]).T
    true = known.found[-1]
    assert np.mean((low <= true) & (true <= high)) >= 0.9
    assert np.mean(value) == pytest.approx(true, rel=0.2) and np.median(high - low) < 1.5 * true
