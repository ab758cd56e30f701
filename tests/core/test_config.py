import shutil

import numpy as np
import pytest
from PIL import Image

import calib
from tests.making import same

PLAIN = 'format = 1\n[image]\nrecipe = "phash"\nth = 10\n'
VIDEO = '[video]\nrecipe = "dense"\nth = 10\ncutoff = 0.6\n'


def load(work, text):
    (work / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return calib.load_config("config.toml")


def test_the_rule_is_inclusive_and_agrees_with_pairs(media):
    lib = calib.scan(media)
    a, b, distance, _ = lib.pairs(th=63).iloc[-1]
    assert calib.load_config(lib.export(th=int(distance))).matches(media / a, media / b)
    assert not calib.load_config(lib.export(th=int(distance) - 1)).matches(media / a, media / b)


def test_flat_pictures_match_only_as_exact_copies(work):
    Image.new("L", (9, 9)).save("a.png")
    Image.new("L", (8, 8)).save("b.png")
    rule = load(work, PLAIN)
    assert rule.matches("a.png", shutil.copy("a.png", "copy.png"))
    assert not rule.matches("a.png", "b.png")
    with pytest.raises(calib.UnreadableFile, match=r"missing\.png"):
        rule.matches("a.png", "missing.png")


def test_fingerprints_of_another_recipe_are_refused(work, media):
    other = calib.fingerprint(media / "0.png", recipe="dhash")
    with pytest.raises(calib.RecipeMismatch):
        load(work, PLAIN).matches(other, other)


def test_a_certificate_covers_neither_a_chosen_nor_an_edited_threshold(media, work):
    lib = calib.scan(media)
    lib.label(oracle=same)
    text, th = lib.export().read_text(), lib.tune().th
    assert load(work, text).certified
    assert not load(work, text.replace(f"\nth = {th}", "\nth = 30")).certified
    assert "certified = false" in lib.export(th=th).read_text()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.upper(),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("utf-16"),
        f"# café\n{PLAIN}".encode("cp1252"),
        PLAIN.replace("10", '"10"'),
        PLAIN.replace("10", "10.0"),
    ],
)
def test_a_config_as_people_type_it(work, text):
    assert load(work, text) == calib.Config(image=calib.Rule("phash", 10))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("= 1\n", "= 4\n", "Upgrade calib"),
        ("10", "10.5", "whole number"),
        ("10", "true", "whole number"),
        ("10", "64", "out of range"),
        ("= 1\n", "= 1\nth = 4\n", "`th` outside a table"),
        ("10\n", "10\n[videos]\nth = 4\n", "Write `video`"),
        ("10\n", f'10\n{VIDEO}directon = "smaller"', "Write `direction`"),
        ("phash", "xhash", "no recipe"),
        ("[image]", "[image", "not valid TOML"),
        ("[image]", "[other]", r"no \[image\]"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(work, old, new, cause):
    with pytest.raises(calib.BadInput, match=rf"config\.toml.*{cause}"):
        load(work, PLAIN.replace(old, new))


@pytest.mark.parametrize("cutoff", ['"60%"', '"0,6"', '"0.6"'])
def test_a_cutoff_as_people_type_it(work, cutoff):
    assert load(work, PLAIN + VIDEO.replace("0.6", cutoff)).cutoff == 0.6


def test_replacing_a_broken_config_is_noted(work):
    (work / "config.toml").write_text("[video")
    with pytest.warns(calib.CalibWarning, match="none of its rules were kept"):
        calib.Config(calib.Rule("phash", 8)).save("config.toml")
    assert calib.load_config("config.toml").th == 8


def test_every_way_to_export_keeps_the_json_and_the_toml_alike(media):
    lib = calib.scan(media)
    lib.label(oracle=same, hash_only=True)
    files = lib.config_path, lib.export(th=30, tool="json")
    for path in files:
        lib.tune().export(path)
        assert [calib.load_config(file).th for file in files] == [lib.tune().th] * 2
        lib.explore().export(9)
        assert [calib.load_config(file).th for file in files] == [9, 9]


def test_a_users_own_config_json_is_left_alone(media, work):
    (work / "config.json").write_text('{"port": 80}')
    calib.Config(calib.Rule("phash", 8)).save("config.toml")
    assert (work / "config.json").read_text() == '{"port": 80}'


@pytest.mark.parametrize("th", [0.05, float("nan"), float("inf"), True, "8"])
def test_a_th_that_would_not_load_is_never_written(lib, th):
    for call in (lib.export, lib.pairs):
        with pytest.raises(calib.BadInput, match="whole number"):
            call(th=th)
    assert not lib.config_path.exists()


@pytest.mark.parametrize("th", [8.0, np.int64(8), np.float32(8)])
def test_any_whole_number_is_a_th(lib, th):
    assert "\nth = 8\n" in lib.export(th=th).read_text()


def test_a_th_for_long_picture_hashes_is_not_given_to_the_videos(media, clips):
    lib = calib.scan(shutil.copytree(clips, media, dirs_exist_ok=True), recipe="dhash-16")
    with pytest.warns(calib.CalibWarning, match=r"No new \[video\] rule"):
        config = calib.load_config(lib.export(th=40))
    assert (config.image.th, config.video) == (40, None)
    with pytest.raises(calib.BadInput, match="each kind by itself"):
        lib.export(th=40, cutoff=0.5)
    with pytest.warns(calib.CalibWarning, match="The videos keep th=10"):
        assert lib.pairs(th=40).similarity.count() == len(lib.pairs(th=10, kind="video"))
        matrix = calib.matrix([media / "0.png", media / "0.mp4"], recipe="dhash-16", th=40)
    assert (matrix.config.image.th, matrix.config.video.th) == (40, 10)
    assert calib.load_config(calib.scan(media, recipe="phash").export(th=8)).video.th == 8


@pytest.mark.parametrize(
    ("recipe", "customary"),
    [("phash", [6, 10, 14]), ("dhash-16", [24, 40, 56]), ("imagehash:ahash-4", [2, 4])],
)
def test_customary_means_one_thing_everywhere(media, recipe, customary):
    lib = calib.scan(media, recipe=recipe)
    lib.label(oracle=same)
    assert lib.tune().customary.th.tolist() == customary
    usual = calib.matrix([media / "0.png", media / "1.png"], recipe=recipe).config.th
    plain = lib.tune().hash_alone or lib.tune()
    assert usual == customary[-2] == plain.rates.grid.usual
