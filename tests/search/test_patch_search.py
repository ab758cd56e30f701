"""A search by patches names exactly the pairs that the two pictures alone would."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import calib
from calib.core.patches.agreement import proposes
from calib.core.patches.hashing import PATCH, patches_of
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.execution.executor import LOCAL
from calib.search.image import patch_search
from calib.search.image.crowding import crowded_by_patches
from calib.search.image.patch_search import PatchIndex, PatchTable, pairs_among, pairs_between
from tests.making import in_screenshot, named_pairs, photo, scene


def made_up(rng, count):
    patches = np.zeros(count, PATCH)
    patches["hash"] = rng.integers(2**64, size=count, dtype=np.uint64)
    patches["place"] = rng.random(count) + 1j * rng.random(count)
    patches["axis"] = 0.1 * np.exp(2j * np.pi * rng.random(count))
    return patches


def shaken(rng, patches, *, noise):
    """Some of the patches, with a few bits flipped, in a picture that is turned and zoomed."""
    copy = rng.permutation(patches)[: rng.integers(len(patches) + 1)]
    for _ in range(4):
        copy["hash"] ^= np.uint64(1) << rng.integers(64, size=len(copy), dtype=np.uint64)
    zoom = rng.uniform(0.5, 2) * np.exp(2j * np.pi * rng.random())
    copy["place"] = zoom * (copy["place"] + noise * rng.normal(size=len(copy)))
    copy["axis"] *= zoom
    return copy


@given(st.integers(0, 2**32))
def test_every_search_agrees_with_the_pairs_one_by_one(seed):
    rng = np.random.default_rng(seed)
    originals = [made_up(rng, 8) for _ in range(3)]
    pictures = [shaken(rng, originals[n % 3], noise=0.1) for n in range(18)]
    expected = [[i, j] for i, j in combinations(range(18), 2) if proposes(pictures[j], pictures[i])]
    table, some = PatchTable.of(pictures), rng.random(18) < 0.5
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patch_search, "_FEWEST_IN_TASK", 4)
        assert pairs_among(table, LOCAL).tolist() == expected
        between = pairs_between(table, table.where(some), LOCAL)
    assert between.tolist() == [pair for pair in expected if some[pair].any()]
    found = PatchIndex(table, batch=8, searches=1).proposed_with(originals[0])
    assert found.tolist() == [n for n in range(18) if proposes(originals[0], pictures[n])]


def test_matching_patches_that_lie_otherwise_propose_nothing():
    patches = made_up(np.random.default_rng(0), 2)
    moved = patches.copy()
    moved["place"] = moved["place"][::-1]
    assert proposes(patches, patches)
    assert not proposes(patches, moved) and not proposes(patches[:1], patches)


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_a_mirrored_or_turned_picture_has_mostly_the_same_hashes(turn):
    grey = photo(0, (368, 276)).convert("L")
    upright, turned = (patches_of(np.asarray(image)) for image in (grey, grey.transpose(turn)))
    apart = np.bitwise_count(upright["hash"][:, None] ^ turned["hash"]).min(axis=1)
    assert upright.size == 64 and np.median(apart) <= 6


@pytest.mark.parametrize("crowd", [400, 2000])
def test_a_crowd_is_told_from_the_rest_by_samples(crowd):
    rng = np.random.default_rng(0)
    template = made_up(rng, 3)
    pictures = [np.concatenate([template, made_up(rng, 2)]) for _ in range(crowd)]
    pictures += [made_up(rng, 5) for _ in range(500)] * 2
    nobody = np.zeros(len(pictures), np.bool_)
    order = rng.permutation(len(pictures))
    crowded = crowded_by_patches(PatchTable.of(pictures), order, nobody, LOCAL)
    assert np.flatnonzero(crowded).tolist() == list(range(crowd))


@pytest.fixture
def reposts(tmp_path):
    (folder := tmp_path / "reposts").mkdir()
    for n in range(12):
        photo(n).save(folder / f"{n}.jpg", quality=90)
    edits = {
        0: lambda image: image.crop((100, 20, 300, 190)),
        1: ImageOps.mirror,
        2: lambda image: image.rotate(90, expand=True),
        3: in_screenshot,
        4: in_screenshot,
    }
    for n, edit in edits.items():
        edit(photo(n)).save(folder / f"{n}copy.jpg", quality=70)
    return folder


COPIES = {(f"{n}.jpg", f"{n}copy.jpg") for n in range(5)}
RULE = calib.Config(calib.Rule("phash+patches", 10, 0.5, weights=STARTING_WEIGHTS))


def test_a_default_scan_finds_them_from_its_one_decode(reposts):
    lib = calib.scan(reposts)
    prints = {path: RULE.fingerprint(reposts / path) for path in lib.files().path}
    reposts.rename(reposts.with_name("away"))
    assert lib.recipe == "phash+patches" and lib.pairs(th=10).empty
    assert named_pairs(lib.pairs(kind="image", cutoff=0.5)) == COPIES
    assert {p for p in combinations(prints, 2) if RULE.matches(*map(prints.get, p))} == COPIES


def test_the_hash_alone_makes_no_patches_until_a_rule_asks_for_them(reposts):
    lib = calib.scan(reposts, recipe="phash")
    assert not lib.store.with_suffix(".cache").exists()
    assert len(lib.pairs(kind="image", cutoff=0.5)) <= 1  # a crop may lie within a loose th
    assert named_pairs(lib.pairs(config=RULE)) == COPIES
    assert calib.scan(reposts).recipe == "phash"
    again = calib.scan(reposts, recipe="PHASH + Patches")
    assert again.last_scan.hashed == 0
    assert named_pairs(again.pairs(kind="image", cutoff=0.5)) == COPIES


def test_a_plain_threshold_from_a_default_scan_is_about_phash_alone(reposts):
    lib = calib.scan(reposts)
    config = calib.load_config(lib.export(th=10))
    first, second = lib.files().hash[:2]
    assert config.recipe == "phash" and config.matches(first, first)
    assert config.fingerprint(reposts / "0copy.jpg").hex == second


def test_a_lookup_and_a_rescan_find_a_new_crop(reposts):
    lib = calib.scan(reposts)
    lib.pairs(config=RULE)
    photo(7).crop((0, 60, 210, 240)).save(reposts / "7copy.jpg", quality=70)
    assert lib.lookup(reposts / "7copy.jpg", config=RULE).path.tolist() == ["7.jpg"]
    (reposts / "1.jpg").unlink()
    expected = COPIES - {("1.jpg", "1copy.jpg")} | {("7.jpg", "7copy.jpg")}
    assert named_pairs(calib.scan(reposts).pairs(config=RULE)) == expected


def test_a_picture_that_could_not_be_read_is_searched_when_it_returns(reposts):
    calib.scan(reposts, recipe="phash")
    original = (reposts / "0.jpg").read_bytes()
    scene(0).save(reposts / "0.jpg")
    with pytest.warns(calib.CalibWarning, match="0.jpg: it has changed since the scan"):
        assert len(calib.open().pairs(config=RULE)) == 4
    (reposts / "0.jpg").write_bytes(original)
    assert named_pairs(calib.open().pairs(config=RULE)) == COPIES


@pytest.mark.parametrize("recipe", ["imagehash:phash+patches", "pdq+patches"])
def test_another_tools_recipe_takes_no_patches(reposts, recipe):
    with pytest.raises(calib.BadInput, match=r"takes no \+patches"):
        calib.scan(reposts, recipe=recipe)
