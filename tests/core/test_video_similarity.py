from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import calib
from calib.core.media.synthetic import footage
from calib.core.metrics.settings import Direction
from calib.core.metrics.videos import STILL, frame_layout
from calib.core.recipes.registry import recipe_named
from calib.core.verifiers.frames.placement import best_offset
from calib.core.verifiers.frames.similarity import VideoFrames
from calib.search.video.frame_search import shortlist
from calib.search.video.matching import frame_search, matching
from tests.making import RATE, film, picture, shot, video


def bits_apart(first, second):
    return (int.from_bytes(first.tobytes()) ^ int.from_bytes(second.tobytes())).bit_count()


def share_by_brute_force(a, b, th):
    """docs/video.md's rule, word for word, with nothing skipped."""
    bits = 8 * a["hash"].shape[1]
    found = [any(bits_apart(x["hash"], y["hash"]) <= th for y in b) for x in a]
    if "motion" not in a.dtype.names:
        return np.mean(found)
    votes = {}
    for k, x in enumerate(a):
        like = [y for y in b if bits_apart(x["hash"], y["hash"]) <= 3 * bits // 8]
        if not (x["activity"] < STILL and any(y["activity"] < 2 * STILL for y in like)):
            votes[k] = any(bits_apart(x["motion"][0], m) <= 52 for y in like for m in y["motion"])
    for k, x in enumerate(a):
        scene = [v for v in votes if bits_apart(x["hash"], a[v]["hash"]) <= bits // 4]
        nearest = sorted(scene, key=lambda v: abs(v - k))[:7]
        found[k] &= 2 * sum(votes[v] for v in nearest) >= len(nearest)
    return np.mean(found)


def drifting_reels(seed, bits, motion):
    """Cuts from one slowly changing film, with noise: many frames lie near every limit."""
    rng = np.random.default_rng(seed)

    def noisy(values, rate):
        return values ^ (rng.random(values.shape) < rate)

    looks = np.logical_xor.accumulate(
        rng.random((40, bits)) < rng.choice([0.02, 0.1, 0.5], (40, 1))
    )
    moves = rng.random((40, 2, 256)) < 0.5
    reels = []
    for _ in range(7):
        part = (rng.integers(40) + np.arange(rng.integers(1, 16))) % 40
        reel = np.zeros(part.size, frame_layout(bits, motion=motion))
        reel["hash"] = np.packbits(noisy(looks[part], rng.uniform(0, 0.12)), axis=-1)
        if motion:
            reel["motion"] = np.packbits(noisy(moves[part], rng.uniform(0, 0.16)), axis=-1)
            reel["activity"] = rng.integers(0, rng.integers(1, 4) * STILL, part.size)
        reels.append(reel)
    return reels


@settings(max_examples=300)
@given(
    st.integers(0, 10_000),
    st.sampled_from([64, 144, 256]),
    st.booleans(),
    st.sampled_from([0, 0.05, 0.15, 0.25, 0.5]),
    st.sampled_from([0, 0.2, 0.6, 1]),
    st.sampled_from(list(Direction)),
)
def test_similarities_and_matches_equal_brute_force(seed, bits, motion, reach, cutoff, direction):
    reels, th = drifting_reels(seed, bits, motion), round(reach * bits)
    mtimes = [n % 3 for n in range(len(reels))]
    expected = {}
    for i, j in combinations(range(len(reels)), 2):
        there, back = (share_by_brute_force(reels[a], reels[b], th) for a, b in ((i, j), (j, i)))
        newer = (
            max(there, back) if mtimes[i] == mtimes[j] else there if mtimes[i] > mtimes[j] else back
        )
        one = {"larger": max(there, back), "smaller": min(there, back), "newer": newer}[direction]
        if one >= cutoff:
            expected[i, j] = [there, back], one
    found = {
        tuple(pair): (shares[:, 0].tolist(), similarity[0])
        for block in matching(VideoFrames(reels, mtimes, bits=bits), [th], cutoff, direction)
        for pair, shares, similarity in zip(*block, strict=True)
    }
    assert found == expected


@pytest.mark.parametrize("recipe", ["dense", "buckets-12@1s", "keyframes"])
def test_the_sweep_the_pairs_the_matrix_and_the_config_agree_with_brute_force(clips, recipe):
    lib = calib.scan(clips, video_recipe=recipe)
    names = lib.files().path.tolist()
    prints = [calib.fingerprint(clips / name, video_recipe=recipe) for name in names]
    reels = [recipe_named(recipe).metric.frames(fingerprint.hash)[0] for fingerprint in prints]
    lib.label(oracle=lambda a, b: True, budget=1)
    curve = lib.tune().curve
    for th in curve.th.unique()[[2, 5, 8]].tolist():
        shares = np.array([[share_by_brute_force(a, b, th) for b in reels] for a in reels])
        assert (
            calib.matrix([clips / name for name in names], video_recipe=recipe, th=th).scores
            == shares
        ).all()
        for cutoff in (0.3, 0.6, 1):
            true = np.argwhere(np.triu(np.maximum(shares, shares.T) >= cutoff, 1)).tolist()
            listed = lib.pairs(th=th, cutoff=cutoff)[["a", "b", "a_in_b", "b_in_a"]].values
            assert sorted(listed.tolist()) == [
                [names[i], names[j], shares[i, j], shares[j, i]] for i, j in true
            ]
            assert curve.query(f"th == {th} and cutoff == {cutoff}").pairs.item() == len(true)
            config = calib.load_config(lib.export(th=th, cutoff=cutoff))
            pairs = map(list, combinations(range(len(names)), 2))
            assert [[i, j] for i, j in pairs if config.matches(prints[i], prints[j])] == true


def test_hopeless_pairs_are_skipped():
    recipe = recipe_named("dense")
    reels = [
        recipe.metric.frames(calib.fingerprint(video("a.mp4", film(n)), video_recipe="dense").hash)[
            0
        ]
        for n in (0, 1, 2, 3, 0)
    ]
    held = VideoFrames(reels, [0] * 5, bits=64)
    seen = frame_search(held, 10, searches=5, upright=True).hits_of(held.words(0))
    assert (seen.shares.max(axis=0) >= 0.6).tolist() == [True, False, False, False, True]
    assert shortlist(held.frames, 0, seen, 0.6, 1).tolist() == [[0, 4]]


def scores(*clips, **options):
    files = [video(f"{n}.mp4", frames) for n, frames in enumerate(clips)]
    return calib.matrix(files, **options).scores


def test_trims_and_reordered_scenes_match_and_line_up():
    whole = film(0)
    cuts = [round(seconds * RATE) for seconds in (0.7, 1.3, 2.4, 3.1, 3.8)]
    reordered = whole[96:] + whole[:48] + whole[48:96]
    found = scores(whole, *(whole[cut:] for cut in cuts), reordered, film(1))[:, 0]
    assert found[:-1].min() >= 0.85 and found[-1] == 0
    recipe = recipe_named("dense+patches")
    original, trimmed = (
        recipe.metric.frames(calib.fingerprint(f"{n}.mp4").hash)[0] for n in (0, 4)
    )
    assert best_offset(trimmed, original, bits=64).seconds == 3
    assert best_offset(original, trimmed, bits=64).seconds == -3


def test_motionless_copies_match_in_any_order():
    def slides(order):
        return [picture(n) for n in order for _ in range(2 * RATE)]

    small = [frame.reduce(2) for frame in slides([3, 1, 0, 2])[9:]]
    found = scores(slides(range(4)), small, slides([0] * 3), slides(range(4, 8)))
    assert found[0, 1] == found[1, 0] == found[2, 0] == 1 and found[0, 3] == found[2, 3] == 0


def test_takes_from_one_fixed_camera_match_only_without_the_motion_check():
    takes = [
        list(footage.fixed_camera(picture(0), Random(n), seconds=6, rate=RATE)) for n in (1, 2)
    ]
    empty = [picture(0).resize(footage.SIZE)] * 40
    assert scores(*takes, empty, video_recipe="buckets@0.5s").min() >= 0.6
    assert (scores(*takes, empty) == np.eye(3)).all()


def test_a_black_intro_or_side_bars_make_no_match_and_hide_none():
    black = [Image.new("RGB", footage.SIZE)] * 15 * RATE
    assert scores(black + shot(0), black + shot(1))[0, 1] == 0
    assert scores(black + shot(0), black + shot(1), video_recipe="buckets")[0, 1] >= 0.6

    def barred(frames):
        return [ImageOps.expand(frame, (200, 0)) for frame in frames]

    stills = [[picture(n).resize(footage.SIZE)] * 30 for n in (0, 1)]
    found = scores(barred(shot(0)), barred(shot(1)), *map(barred, stills), shot(0))
    assert (found[:4, :4] == np.eye(4)).all() and found[0, 4] == found[4, 0] == 1


@pytest.mark.parametrize(("gain", "bar"), [(0.07, 0), (1, 14)])
def test_bars_are_found_around_a_dark_film_and_when_they_are_not_quite_black(gain, bar):
    frames = [frame.point(lambda value: value * gain) for frame in shot(0)]
    assert scores(frames, [ImageOps.expand(f, (0, 60), (bar,) * 3) for f in frames]).min() == 1
