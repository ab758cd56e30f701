"""A result leads with plain words, and each rule on offer must earn its own certificate."""

import shutil

import pytest
from PIL import ImageOps

import calib
from calib.text.wording import odds_down
from tests.making import JARGON, hash_rows, hash_table, press, same, scene, shown, with_files

NEAR_MISS = {0: (10, 0), 8: (25, 2)}


def labelled(work, bands, **options):
    lib = calib.from_hashes(hash_table(work / "built.csv", with_files(work, hash_rows(bands))))
    lib.label(oracle=same, **options)
    return lib


@pytest.fixture
def ten(tmp_path):
    (folder := tmp_path / "ten").mkdir()
    for n in range(10):
        scene(n).save(folder / f"{n}.jpg")
    return folder


@pytest.mark.parametrize(
    ("share", "words"),
    [(0.95, "19 in 20"), (0.9, "9 in 10"), (0.975, "97 in 100"), (0.9955, "995 in 1,000")],
)
def test_odds_never_say_more_than_the_share(share, words):
    assert odds_down(share) == words


def test_the_shell_uses_no_term_until_it_is_asked_for_the_details(media, cli):
    shutil.copy(media / "0.png", media / "again.png")
    rows = [f"{path},{path.stem.replace('again', '0')}" for path in media.rglob("*.*")]
    (truth := media.parent / "truth.csv").write_text("\n".join(["path,group", *rows]))
    calls = ["scan", media], ["label", "--truth", truth], ["export"], ["status"]
    said = [cli(*call).out for call in calls]
    assert not any(map(JARGON.search, said)) and all(text.count("Next") == 1 for text in said)
    groups = calib.open().groups()
    assert f"{len(groups) - groups.group.nunique()} of the 11 pictures look like copies" in said[1]
    verbose = cli("tune", "--verbose").out
    assert verbose.index("Representative: ") < verbose.index("under a representative")


def test_unrelated_photos_need_no_label_and_a_mirror_image_among_them_does(ten, cli):
    cli("scan", ten)
    for name in ("tune", "status"):
        said = cli(name).out
        assert "No duplicates were found" in said and "calib label" not in said
    assert cli("export", status=2).err.startswith("No duplicates were found")
    calib.open().label(oracle=same, hash_only=True)
    assert cli("tune").out.startswith("No duplicates were found")

    for path in sorted(ten.iterdir())[1:]:
        path.unlink()
    ImageOps.mirror(scene(0)).save(ten / "mirrored.jpg")
    status = calib.scan(ten, store="other.sqlite").status()
    assert "No duplicates" not in str(status.brief_rows) and "calib label" in status.next[0]


def test_copies_of_one_picture_open_at_the_review(ten):
    for n in range(1, 10):
        shutil.copy(ten / "0.jpg", ten / f"{n}.jpg")
    lib = calib.scan(ten)
    assert lib.start().state()["open"] == {"image": ["review"]}
    assert "calib review" in dict(lib.status().brief_rows)["Next"]


def test_a_lower_target_is_offered_with_both_counts_and_exported_as_what_it_is(work):
    lib = labelled(work, NEAR_MISS)
    guide = lib.start()
    assert "35 pairs of copies in place of 10" in guide.result("image")["looser"]
    cards = guide.take("image", "looser")["offers"]
    assert [card["role"] for card in cards if card["isHeld"]] == ["looser"]
    rule = calib.load_config(lib.config_path).image
    assert (rule.th, rule.certified, rule.evidence.target_value) == (8, True, 0.9)
    assert "at least 9 in 10" in lib.review().start()["standing"]


def test_a_looser_rule_that_fails_its_own_check_is_not_exported(work):
    lib = labelled(work, {0: (70, 0), 8: (230, 20)}, seed=1)
    guide = lib.start()
    labeller = guide._views[guide.take("image", "looser")["view"]]
    while shown(labeller):
        press(labeller, "different")
    assert "nothing was exported" in guide.finish("image")["notice"]
    assert not lib.config_path.exists()
