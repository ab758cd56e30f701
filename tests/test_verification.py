"""+verify: keypoints align a pair, and its pixels decide."""

from itertools import combinations

import pytest
from PIL import Image, ImageOps

import calib
from calib.recipes import registry
from calib.search.image import keypoints, verified
from tests.making import named_pairs, picture, same, scene

pytest.importorskip("cv2")


def mismatch(a, b, *, mirror=False):
    transforms = ([image, *[ImageOps.mirror(image)] * mirror] for image in (a, b))
    return keypoints.mismatch(
        *([keypoints.describe(transform) for transform in own] for own in transforms)
    )


@pytest.mark.parametrize("seed", range(3))
def test_crops_and_rotations_agree_and_other_pictures_do_not(seed):
    whole = scene(seed)
    crop, turned = whole.crop((100, 20, 292, 164)), whole.rotate(37, Image.BICUBIC, expand=True)
    for copy in (crop, turned, ImageOps.expand(whole, 40, "white"), whole.reduce(2)):
        assert mismatch(whole, copy) == mismatch(copy, whole) <= 30
    assert mismatch(whole, ImageOps.mirror(crop)) == 1000
    assert mismatch(whole, ImageOps.mirror(crop), mirror=True) <= 30
    assert mismatch(whole, scene(seed + 10)) == 1000


def test_shared_keypoints_are_not_enough():
    half_changed, small_part = scene(0), scene(2)
    half_changed.paste(scene(1).crop((0, 0, 110, 240)))
    small_part.paste(scene(0).crop((0, 0, 130, 240)), (190, 0))
    assert mismatch(scene(0), half_changed) > 100 and mismatch(scene(0), small_part) > 100


@pytest.mark.parametrize("size", [(160, 120), (4, 4), (3000, 3), (2, 900)])
def test_a_picture_without_keypoints_is_compared_whole(size):
    image = picture(0).resize(size)
    assert mismatch(image, image.point(lambda level: 20 + level * 0.8)) <= 5


@pytest.fixture
def scenes(tmp_path):
    folder = tmp_path / "scenes"
    (folder / "tilted").mkdir(parents=True)
    for n in range(6):
        scene(n).save(folder / f"{n}.png")
        scene(n).rotate(3, Image.BICUBIC).crop((12, 10, 308, 230)).save(folder / f"tilted/{n}.jpg")
    return folder


def test_it_goes_from_scan_to_config_and_verifies_each_pair_once(scenes, monkeypatch):
    lib = calib.scan(scenes, recipe="phash+verify")
    with monkeypatch.context() as patch:
        patch.delattr(keypoints, "mismatch")
        lib = calib.scan(scenes)
        assert lib.histogram().counts.sum() == 66
        lib.label(oracle=same)
        config, pairs = calib.load_config(lib.export()), named_pairs(lib.pairs())
    assert config.certified and len(pairs) == 6 and "pixel mismatch" in lib.config_path.read_text()
    prints = {path: config.fingerprint(scenes / path) for path in lib.files().path}
    assert pairs == {
        (a, b) for a, b in combinations(prints, 2) if config.matches(prints[a], prints[b])
    }
    assert lib.lookup(scenes / "0.png").path.tolist() == ["0.png", "tilted/0.jpg"]
    assert lib.groups().reason[1].startswith("tilted; pixel mismatch 0.0")
    assert "pixel mismatch" in lib.report().read_text()
    assert "phash+verify" in lib.recipes(["phash"], oracle=same).to_frame().recipe.tolist()


def test_a_crowd_of_copies_is_followed_past_ten_neighbours(tmp_path):
    (folder := tmp_path / "crowd").mkdir()
    for n in range(verified.FAILURES + 5):
        scene(0).save(folder / f"{n}.jpg", quality=50 + n)
    assert len(calib.scan(folder, recipe="phash+verify").pairs(th=20)) == 15 * 14 / 2


def test_its_limits_are_named(scenes, monkeypatch):
    with pytest.raises(calib.BadInput, match="pixel mismatch × 1000, from 0 to 200"):
        calib.Rule("phash+verify", 201)
    monkeypatch.setattr("calib.recipes.recipe.MAX_VERIFIED", 11)
    with pytest.raises(calib.BadInput, match="up to 11 of them, not 12"):
        calib.scan(scenes, recipe="phash+verify")
    monkeypatch.setattr(registry, "_has", lambda module: False)
    with pytest.raises(
        calib.BadInput, match="pip install torch transformers opencv-python-headless"
    ):
        calib.scan(scenes, recipe="embed+verify")
