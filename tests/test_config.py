import shutil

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
        ("= 1\n", "= 2\n", "Upgrade calib"),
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
