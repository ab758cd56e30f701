"""What lies beside a file: like-named neighbours, and a file manager's tags."""

import os
import shutil
import string
import sys
from pathlib import Path
from tempfile import mkdtemp

import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calib
from calib.cleanup.files.companions import relatives_of
from tests.making import choose, photo, picture, shot, video

pillow_heif.register_heif_opener()  # so that Pillow writes HEIC

pytestmark = pytest.mark.filterwarnings("ignore::calib.CalibWarning")

LONG = "Screenshot_2021-03-04-05-06-07-890_com.example.gallery.jpg"


@pytest.mark.parametrize(
    ("name", "companions", "others"),
    [
        (
            "IMG_1.HEIC",
            "IMG_1.mov IMG_1.AAE IMG_O1.AAE img_1.CR2 IMG_1.mov.json ._IMG_1.HEIC",
            "IMG_1.JPG IMG_10.mov IMG_1.png IMG_12.xmp IMG_1.png.xmp",
        ),
        ("IMG_7.HEIC", "IMG_7_HEVC.MOV notes-on-img_7.txt", "IMG_77_HEVC.MOV"),
        ("IMG_7(1).HEIC", "IMG_7_HEVC(1).MOV", ""),
        ("a.b.jpg", "a.b.xmp a.b.jpg.xmp a.b.JPG.json a.b.nef.xmp a.b.txt", "a.xmp"),
        ("x(1).jpg", "x.jpg(1).json x.jpg.supplemental-metadata(1).json", "x.jpg x.jpg.json"),
        ("x.mp4", "x.mp4.suppl.json x.en.srt x.jpg", "x.webm x.mov xylophone.txt"),
        (LONG, f"{LONG[:46]}.json {LONG[:46]}(1).json", "Screenshot.jpg Screenshot.xmp"),
        ("IMG_0103.JPG", "SND_0103.WAV", "SND_0104.WAV"),
        ("lake_49912345678_o.jpg", "photo_49912345678.json", ""),
        ("trip 2020.jpg", "", "taxes-2020.pdf"),
        ("C0001.MP4", "C0001M01.XML", "C00012.XML"),
        ("PXL_12.RAW-01.COVER.jpg", "PXL_12.RAW-02.ORIGINAL.dng", "PXL_13.RAW-02.ORIGINAL.dng"),
        ("IMG_7-edited.jpg", "IMG_7.jpg.json", ""),
        ("IMG_7 copy.jpg", "", "IMG_7.jpg IMG_7.xmp IMG_7.mov"),
        ("Cafe\u0301.jpg", "caf\u00e9.xmp", ""),
        ("film.mp4", "", " ".join(f"film-{n}.jpg" for n in range(20))),
    ],
)
def test_files_belong_together_by_how_their_names_relate(work, name, companions, others):
    for each in [name, *companions.split(), *others.split()]:
        (work / each).touch()
    assert {path.name for path in relatives_of(work / name).companions} == set(companions.split())


WORDS = st.text(string.ascii_letters, min_size=1, max_size=8)
STEMS = st.sampled_from(["IMG_7", "beach day", "2020-01-02 03.04.05", LONG[:-4], "été"])
NEIGHBOURS = st.sampled_from(
    [
        "{stem}.{word}",
        "{name}.{word}",
        "{stem}_{word}.{other}",
        "{stem} {word}.MOV",
        "{stem}-{word}.png",
        "{word}_{name}.{other}x",
        ".{name}.{word}",
        "{cut}.json",
    ]
)


@given(STEMS, st.sampled_from(["jpg", "png", "heic", "webp", "tif"]), NEIGHBOURS, WORDS, WORDS)
def test_a_copy_with_a_like_named_neighbour_is_the_one_that_is_kept(
    stem, ending, pattern, word, other
):
    root, name = Path(mkdtemp(dir=".")), f"{stem}.{ending}"
    cut = f"{name}.supplemental-metadata"[:46]
    neighbour = pattern.format(stem=stem, name=name, word=f"q{word}", other=other, cut=cut)
    (root / "b").mkdir()
    (root / "sorted").mkdir()
    picture(0).save(root / "sorted" / name)
    os.utime(shutil.copy(root / "sorted" / name, root / "b"), (1e9, 1e9))
    picture(1).save(root / "sorted" / neighbour, "PNG")
    table = calib.scan(root, store=root / "x.sqlite").groups(th=6)
    assert list(table.path[table.spare]) == [f"b/{name}"], neighbour


@pytest.mark.parametrize(
    ("name", "other"),
    [("postcard_front.png", "postcard_back.png"), ("2020-01-02_DSC_0106.jpg", "DSC_0106.NEF")],
)
def test_of_two_identical_files_the_one_beside_its_relative_is_kept(work, name, other):
    for folder in ("b", "sorted"):
        (work / folder).mkdir()
        picture(0).save(work / folder / name)
    picture(1).save(work / "sorted" / other, "PNG")
    table = calib.scan(work).groups()
    assert list(table.path[table.spare]) == [f"b/{name}"]


def test_a_like_named_copy_is_no_companion(work):
    picture(0).save("IMG_7.png")
    shutil.copy("IMG_7.png", "IMG_7 copy.png")
    picture(0).reduce(2).save("IMG_7_small.jpg")
    os.utime("IMG_7 copy.png", (1e9, 1e9))
    Path("IMG_7.xmp").write_text("a caption")
    table = calib.scan(work).groups(th=6)
    assert set(table.path[table.spare]) == {"IMG_7 copy.png", "IMG_7_small.jpg"}


def tag(path, name="user.xdg.tags", value=b"family"):
    if sys.platform == "win32":
        pytest.skip("Windows has no extended attributes")
    import xattr

    try:
        xattr.setxattr(str(path), name, value)
    except OSError:
        pytest.skip("this file system has no extended attributes")


def test_tags_and_stars_keep_their_file(media):
    shutil.copy(media / "5.png", media / "small/5.png")
    tag(media / "small/5.png", "user.some.program")
    tag(media / "small/0.jpg")
    tag(media / "small/1.jpg", "user.com.dropbox.attrs")
    for path, value in (
        ("2.png", b"a"),
        ("small/2.jpg", b"a"),
        ("3.png", b"a"),
        ("small/3.jpg", b"b"),
    ):
        tag(media / path, value=value)
    table = calib.scan(media).groups(th=6).set_index("path")
    assert set(table.index[table.spare]) == {"5.png", "small/1.jpg", "small/2.jpg"}
    assert "has tags, stars" in table.reason["small/0.jpg"]


def test_a_file_that_is_tagged_after_it_was_marked_is_held_back(media, cli):
    choose(calib.scan(media).review(th=6), "0.png", "accept")
    tag(media / "small/0.jpg")
    result = cli("choices")
    assert result.out == "" and "held back, since it has tags" in result.err


@pytest.mark.parametrize("more", ["a record", "a tag"])
def test_both_halves_stay_in_the_folder_where_one_has_more_with_it(work, more):
    (work / "a").mkdir()
    photo(0).save("a/IMG_7.jpg")
    video("a/IMG_7_HEVC.mov", shot(0, 2))
    shutil.copytree("a", "bb")
    if more == "a tag":
        tag("bb/IMG_7.jpg")
    else:
        Path("bb/IMG_7.jpg.json").write_text("a place")
    table = calib.scan(work).groups()
    assert set(table.path[table.spare]) == {"a/IMG_7.jpg", "a/IMG_7_HEVC.mov"}
