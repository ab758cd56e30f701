"""Crops, and turned or framed copies, are versions of their photo, and never stand before it."""

from pathlib import Path

import pytest
from PIL import Image
from skimage import data

import calib
from calib.cleanup.versions.pictures import compare_pictures
from calib.cleanup.versions.stills import read_still
from calib.core.media.synthetic.reposts import REPOSTS

WORDS = {
    "detail": "a crop of the first",
    "mirror": "mirrored",
    "turn": "turned",
    "caption": "framed or captioned",
    "screenshot": "inside a screenshot",
}


@pytest.fixture
def posts(work):
    """A photo, and a repost of each kind that is larger and saved more finely."""
    Path("posts").mkdir()
    Image.fromarray(data.astronaut()).resize((400, 400)).save("posts/photo.jpg", quality=85)
    for name, edit in REPOSTS.items():
        large = Image.open("posts/photo.jpg").resize((600, 600))
        edit(large, 0.6).save(f"posts/{name}.jpg", quality=95)
    return work / "posts"


def relation(folder, first, second):
    return compare_pictures(*(read_still(folder / f"{name}.jpg") for name in (first, second)))


@pytest.mark.parametrize("name", WORDS)
def test_a_repost_is_a_version_whichever_is_compared_first(posts, name):
    for found in (relation(posts, "photo", name), relation(posts, name, "photo").reversed()):
        assert found.words.startswith(WORDS[name])
        assert found.related and not found.holds and not found.reversed().holds
        assert found.deciding.ahead == 0


def test_two_edits_are_both_named(posts):
    REPOSTS["mirror"](Image.open(posts / "detail.jpg"), 0).save(posts / "both.jpg", quality=90)
    assert relation(posts, "photo", "both").words == "mirrored, a crop of the first"


def test_two_screenshots_of_one_photo_are_both_kept(posts):
    REPOSTS["screenshot"](Image.open(posts / "photo.jpg"), 0.1).save(posts / "other.jpg")
    found = relation(posts, "screenshot", "other")
    assert not found.holds and not found.reversed().holds


@pytest.mark.parametrize("name", ["caption", "screenshot"])
def test_the_plain_photo_represents_its_reposts(posts, name):
    (posts / ("screenshot.jpg" if name == "caption" else "caption.jpg")).unlink()
    groups = calib.scan(posts).groups(kind="image", cutoff=0.5).set_index("path")
    assert list(groups.index[groups.suggested]) == ["photo.jpg"] and not groups.spare.any()
    for member in ("detail", "mirror", "turn", name):
        assert groups.reason[f"{member}.jpg"].startswith(WORDS[member])


def test_a_mirror_image_does_not_represent_files_that_face_the_other_way(work):
    photo = Image.fromarray(data.coffee())
    for name in ("mirror", "caption", "detail"):
        REPOSTS[name](photo, 0.6).save(f"{name}.jpg", quality=95)
    photo.save("photo.jpg", quality=90)  # the newest, and not the largest
    groups = calib.scan(work).groups(kind="image", cutoff=0.5)
    assert len(groups) == 4 and list(groups.path[groups.suggested]) == ["photo.jpg"]
