"""+mirror, +turns and +borders, for pictures and for videos."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

import calib
from calib.core.media.borders import border_box
from calib.core.metrics.distances import packed
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.transforms import Options, joined
from calib.core.recipes.registry import recipe_named
from calib.core.recipes.signatures import signature
from calib.search.distance_counts import NearPairs, count_by_distance
from calib.search.image import brute_force
from tests.making import named_pairs, picture, same, shot, video

EDITS = {
    "mirror": ImageOps.mirror,
    "turns": lambda image: image.rotate(90, expand=True),
    "borders": lambda image: ImageOps.expand(image, (18, 12), "orange"),
}
ALL = "+mirror+turns+borders"


def everything(image):
    for edit in EDITS.values():
        image = edit(image)
    return image


@pytest.fixture
def edited(tmp_path):
    folder = tmp_path / "edited"
    for name, edit in {"whole": lambda image: image, **EDITS, "all": everything}.items():
        (folder / name).mkdir(parents=True)
        for n in range(3):
            edit(picture(n)).save(folder / name / f"{n}.jpg", quality=85)
    return folder


@pytest.mark.parametrize("base", ["phash", "dhash-16"])
def test_each_option_finds_its_own_edit_and_no_other(edited, base):
    for option in EDITS:
        rule = calib.Config(calib.Rule(f"{base}+{option}", 6 if base == "phash" else 24))
        for n in range(3):
            found = {
                e for e in EDITS if rule.matches(edited / f"whole/{n}.jpg", edited / e / f"{n}.jpg")
            }
            assert found == {option}


def test_together_they_go_from_scan_to_config(edited, cli):
    lib = calib.scan(edited, recipe="PHash + borders+turns+Mirror")
    assert lib.recipe == f"phash{ALL}" and lib.histogram().counts.sum() == 15 * 14 / 2
    lib.label(oracle=same)
    config = calib.load_config(lib.export())
    pairs = named_pairs(lib.pairs())
    assert config.certified and len(pairs) == 30 and all(same(*pair) for pair in pairs)
    prints = {path: config.fingerprint(edited / path) for path in lib.files().path}
    assert pairs == {
        (a, b) for a, b in combinations(prints, 2) if config.matches(prints[a], prints[b])
    }
    assert len(lib.lookup(edited / "all/0.jpg")) == 5 and lib.groups().group.nunique() == 3
    assert lib.files().hash.tolist() == calib.scan(edited, recipe="phash").files().hash.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "phash+miror"}, r"no option '\+miror'"),
        ({"recipe": "phash+audio"}, "option for videos"),
        ({"recipe": "imagehash:phash+mirror"}, "takes no options"),
        ({"recipe": "dense+mirror"}, "recipe for videos"),
        ({"video_recipe": "buckets+mirror"}, r"Give dense\+mirror"),
        ({"video_recipe": "dense+verify"}, "no longer needed"),
        ({"video_recipe": "dense+sound"}, r"no option '\+sound'"),
    ],
)
def test_a_wrong_option_is_refused_by_name(media, options, message):
    with pytest.raises(calib.BadInput, match=message):
        calib.scan(media, **options)


def test_an_option_for_pictures_points_to_its_twin_for_videos(media, cli):
    video(media / "a.mp4", shot(0))
    assert "--video-recipe" not in cli("scan", media, "--recipe", "phash+mirror").err
    cli("scan", media, "--video-recipe", "dense")
    assert "--video-recipe dense+mirror" in cli("scan", media, "--recipe", "phash+mirror").err
    assert "Write a distance of 0.05 as 50" in cli("pairs", "--th", 0.05, status=2).err


def test_a_large_picture_keeps_its_own_hash_and_is_still_found(work):
    large = picture(0).resize((1600, 1200))
    large.save("a.bmp")
    ImageOps.mirror(ImageOps.expand(large, 120, "white")).save("b.bmp")
    assert calib.fingerprint("a.bmp", recipe=f"phash{ALL}").hex == calib.fingerprint("a.bmp").hex
    assert calib.Config(calib.Rule(f"phash{ALL}", 4)).matches("a.bmp", "b.bmp")


def test_a_config_works_out_its_signature_once():
    assert signature(recipe_named(f"phash{ALL}")) is signature(recipe_named(f"phash{ALL}"))


def test_a_border_may_be_uneven_and_a_bare_picture_has_none():
    framed = ImageOps.expand(picture(0), (3, 0, 20, 40), "white").convert("L")
    assert border_box(np.asarray(framed)[None]) == (3, 0, 163, 120)
    assert border_box(np.asarray(picture(0).convert("L"))[None]) == (0, 0, 160, 120)
    assert border_box(np.zeros((1, 1, 1), np.uint8)) == (0, 0, 1, 1)


def random_values(metric, items, seed):
    rng = np.random.default_rng(seed)

    def view():
        return rng.bytes(2) if metric.bits else packed(rng.normal(size=3))

    values = [joined(view() for _ in range(metric.options.transforms)) for _ in range(items)]
    return values + values[:3]  # twins


@given(st.sampled_from([16, 0]), st.booleans(), st.booleans(), st.integers(0, 99))
def test_transforms_agree_with_measuring_each_pair(bits, turns, borders, seed):
    metric = ImageMetric.of(bits, Options(mirror=True, turns=turns, borders=borders))
    values, radius = random_values(metric, 11, seed), 3 if bits else 60
    apart = {(i, j): metric.distance(values[j], values[i]) for i, j in combinations(range(14), 2)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(brute_force, "_ROWS", 4)
        patch.setattr(brute_force, "_COLUMNS", 6)
        cloud = brute_force.BruteForceIndex(values, metric)
        rows = np.concatenate(list(NearPairs(cloud, radius=radius)))
        counts, near_first = cloud.count(), cloud.near_new(values[0], radius).items
    listed = sorted(
        (min(i, j), max(i, j), rows[k, 2])
        for i, j, k in zip(*cloud.equal.expand(rows), strict=True)
    )
    assert listed == [(*pair, d) for pair, d in apart.items() if d <= radius]
    assert counts.tolist() == np.bincount(list(apart.values()), minlength=counts.size).tolist()
    assert near_first.tolist() == [0, *(j for i, j, _ in listed if i == 0)]


@pytest.mark.parametrize("bits", [16, 0])
def test_a_large_index_of_transforms_is_exact_within_its_radius(bits, monkeypatch):
    metric = ImageMetric.of(bits, Options(mirror=True))
    cloud = brute_force.BruteForceIndex(random_values(metric, 600, 0), metric)
    exact = cloud.count()
    monkeypatch.setattr(brute_force, "EXACT_UP_TO", 10)
    counts, within, _ = count_by_distance(cloud)
    assert within < metric.scale.most and counts.sum() == exact.sum()
    assert counts[: within + 1].tolist() == exact[: within + 1].tolist()
    assert abs(counts.cumsum() - exact.cumsum()).max() < 0.02 * exact.sum()


@pytest.mark.slow
def test_videos_take_the_same_options(tmp_path):
    folder = tmp_path / "clips"
    folder.mkdir()
    video(folder / "other.mp4", shot(1))
    video(folder / "z.mp4", shot(0))
    for name, edit in (EDITS | {"all": everything}).items():
        video(folder / f"{name}.mp4", map(edit, shot(0)[5:]))
    for option in EDITS:
        pairs = named_pairs(calib.scan(folder, video_recipe=f"dense+{option}").pairs(th=6))
        assert {a for a, b in pairs if b == "z.mp4"} == {f"{option}.mp4"}
    lib = calib.scan(folder, video_recipe=f"dense{ALL}")
    pairs = lib.pairs(th=6)
    assert len(pairs) == 10 and "other.mp4" not in {*pairs.a, *pairs.b}
    scores = calib.matrix(
        [folder / "z.mp4", folder / "all.mp4"], video_recipe=f"dense{ALL}", th=6
    ).scores
    listed = pairs.set_index(["a", "b"]).loc["all.mp4", "z.mp4"]
    assert (scores[1, 0], scores[0, 1]) == (listed.a_in_b, listed.b_in_a)
    assert len(lib.lookup(folder / "all.mp4", th=6)) == 5
    assert (
        lib.histogram().counts.sum()
        == calib.scan(folder, video_recipe="dense").histogram().counts.sum()
    )
