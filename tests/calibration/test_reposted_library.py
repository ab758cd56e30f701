"""A library with reposts: what calib lists, looks up and certifies is about the same pairs."""

import shutil
from itertools import combinations
from pathlib import Path

import pytest

import calib
from calib.core.media.synthetic import reposts
from tests.making import RATE, named_pairs, outing, same, video

pytestmark = pytest.mark.slow

RULE = {"th": 10, "cutoff": 0.6}
REPOSTS = {("0.mp4", "reposted/0.mp4"), ("1.mp4", "reposted/1.mp4")}
TRIMMED = {("2.mp4", "trimmed/2.mp4")}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Four films, a repost of two, and a trimmed copy of a third, in a store with both recipes."""
    folder = tmp_path_factory.mktemp("reposts") / "media"
    for name in ("reposted", "trimmed"):
        (folder / name).mkdir(parents=True)
    for n in range(4):
        video(folder / f"{n}.mp4", outing(n))
    video(folder / "reposted/0.mp4", map(reposts.on_blurred_fill, outing(0)[2 * RATE :]))
    video(folder / "reposted/1.mp4", (frame.crop((60, 6, 192, 138)) for frame in outing(1)))
    video(folder / "trimmed/2.mp4", outing(2)[RATE:])
    for recipe in ("dense", "dense+patches"):
        calib.scan(folder, store=folder.parent / "data/x.sqlite", video_recipe=recipe, workers=1)
    return folder


@pytest.fixture
def lib(made, work):
    return calib.open(shutil.copytree(made.parent / "data", work / "data") / "x.sqlite")


def test_pairs_matches_and_lookup_agree_at_a_strict_and_a_loose_setting(lib, made):
    assert named_pairs(lib.pairs(**RULE)) == REPOSTS | TRIMMED
    prints = {path: calib.fingerprint(made / path) for path in sorted(lib.files().path)}
    for th, cutoff in (2, 0.9), (16, 0.2):
        config = calib.Config(video=calib.Rule("dense+patches", th, cutoff))
        listed = named_pairs(lib.pairs(config=config))
        assert listed == {
            (a, b) for a, b in combinations(prints, 2) if config.matches(prints[a], prints[b])
        }
        for path, fingerprint in prints.items():
            partners = {other for pair in listed if path in pair for other in pair}
            assert set(lib.lookup(fingerprint, config=config).path) == {path} | partners


def test_pairs_gives_the_stretch_that_the_two_share(lib):
    for _ in ("worked out", "from the cache"):
        stretches = calib.open(lib.store).pairs(**RULE).set_index("b")
        stretches = stretches[["a_start", "a_end", "b_start", "b_end"]]
        assert list(stretches.loc["reposted/0.mp4"]) == pytest.approx([2, 8, 0, 6], abs=0.2)
        assert list(stretches.loc["trimmed/2.mp4"]) == pytest.approx([1, 8, 0, 7], abs=0.2)


def test_without_its_cache_a_library_reads_the_pixels_again(lib):
    Path(lib.store).with_suffix(".cache").unlink()
    assert named_pairs(calib.open(lib.store).pairs(**RULE)) == REPOSTS | TRIMMED


def test_a_repost_that_arrives_later_is_found(made, work):
    media = work / "media"
    media.mkdir()
    for name in ("0.mp4", "3.mp4"):
        shutil.copy(made / name, media)
    assert calib.scan(media).pairs(**RULE).empty
    shutil.copy(made / "reposted/0.mp4", media / "new.mp4")
    assert named_pairs(calib.scan(media).pairs(**RULE)) == {("0.mp4", "new.mp4")}


def test_the_recall_of_a_plain_recipe_counts_the_reposts_that_it_misses(lib, made):
    plain = calib.scan(made, store=lib.store, video_recipe="dense")
    assert named_pairs(plain.pairs(th=16, cutoff=0.2)) == TRIMMED
    plain.label(oracle=same)
    tuning = plain.tune()
    assert tuning.curve.recall.max() == pytest.approx(1 / 3)
    assert "dense+patches" in tuning.recall_scope
