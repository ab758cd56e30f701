"""A crowd costs comparisons in proportion to its files, and takes nothing from the others."""

from random import Random

import pytest
from PIL import Image

import calib
from calib.cleanup.groups.building import find_groups
from calib.cleanup.groups.group import GroupRule
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.search.image import pixel_comparisons
from tests.making import add_time_lapse, named_pairs, photo, same

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.* lie in a crowd")]
CROWD = 300


@pytest.fixture
def compared(monkeypatch):
    """The pairs whose pixels have been compared."""
    pairs, compare = [], pixel_comparisons.compare
    monkeypatch.setattr(
        pixel_comparisons, "compare", lambda d, p, o: pairs.extend(p) or compare(d, p, o)
    )
    return pairs


def same_photo(a, b):
    return same(a, b) and "lapse" not in a + b


def test_a_time_lapse_is_named_and_leaves_the_rest_as_it_was(album, cli, compared):
    alone = calib.scan(album)
    alone.label(oracle=same_photo)
    radius, pairs = alone.tune().radius, named_pairs(alone.pairs(config=alone.export()))
    add_time_lapse(album / "my garden/lapse", frames=CROWD, weather=3)
    compared.clear()
    lib = calib.scan(album)
    ending = lib.label(oracle=same_photo).message
    tuning = lib.tune()
    assert tuning.certified and tuning.radius == radius
    config = lib.export()
    with pytest.warns(calib.CalibWarning, match=f"{CROWD} pictures lie in a crowd"):
        assert named_pairs(lib.pairs(config=config)) == pairs
    assert len(compared) < 20 * CROWD  # of the 44,850 pairs within it
    places = [ending, tuning.summary, lib.status().summary, " ".join(cli("tune", "-v").out.split())]
    for text in places:
        assert f"nothing of the pairs within a crowd of {CROWD} pictures in my garden/lapse" in text
    shared = lib.report(share=True).read_text()
    assert f"crowd of {CROWD} pictures" in shared and "garden" not in shared


def test_all_the_saves_of_one_picture_make_one_group_under_the_best(media, compared):
    rng, meme = Random(0), photo(0)
    (media / "meme").mkdir()
    meme.save(media / "meme/best.png")
    for n in range(CROWD):
        width = rng.randrange(120, 280)
        smaller = meme.resize((width, width * 3 // 4))
        smaller.save(media / f"meme/{n}.jpg", quality=rng.randrange(40, 95))
    lib = calib.scan(media)
    rule = calib.Rule("phash+patches", 16, 0.5, weights=STARTING_WEIGHTS)
    groups = find_groups({lib._current.now().under(rule): GroupRule(rule)}, {})
    group = max(groups, key=lambda group: len(group.members))
    assert len(group.members) == CROWD + 1 and group.members[0].file.path == "meme/best.png"
    assert len(compared) < 5 * CROWD

    (media / "test").mkdir()
    for n in range(5):
        meme.resize((100 + 4 * n, 75 + 3 * n)).save(media / f"test/{n}.png")
    leaks = calib.scan(media).between("meme", "test").pairs(config=calib.Config(rule))
    assert leaks.b.nunique() == 5


def test_a_copy_within_a_crowd_is_still_listed(tmp_path):
    add_time_lapse(tmp_path / "lapse", frames=CROWD, weather=6)
    with Image.open(tmp_path / "lapse/0123.jpg") as frame:
        frame.resize((140, 105)).save(tmp_path / "lapse/copy.png")
    lib = calib.scan(tmp_path / "lapse")
    pairs = lib.pairs(kind="image", cutoff=0.5)
    assert (pairs.a[0], pairs.b[0]) == ("0123.jpg", "copy.png")
    assert lib.label(oracle=same).asked == 0
    assert lib.tune().headline == "No two pictures outside the crowd look like copies."
