"""Exported settings, run in the real tools."""

import json
from itertools import combinations

import imagehash
import pandas as pd
import pytest
from perception import hashers, tools
from PIL import Image

import calib
from tests.making import hash_table, picture, same


@pytest.fixture
def fades(tmp_path):
    """One picture fading into another, so that pairs lie at every distance."""
    (folder := tmp_path / "fades").mkdir()
    for step in range(14):
        Image.blend(picture(0), picture(1), step / 13).save(folder / f"{step}.png")
    return folder


def predicted(library, th):
    pairs = library.pairs(th=th)
    return {frozenset(pair) for pair in pairs[["a", "b"]].values}


def occupied(library):
    """Some thresholds with pairs exactly on the line, and those just below them."""
    on_line = (
        library.pairs(th=calib.Rule(library.recipe, 0).metric.scale.most)
        .distance.unique()[:4]
        .tolist()
    )
    return sorted({*on_line, *(max(th - 1, 0) for th in on_line)})


@pytest.mark.parametrize("imported", [False, True])
def test_imagehash(fades, work, cli, imported):
    hashes = {file.name: imagehash.phash(Image.open(file), 9) for file in fades.iterdir()}
    if imported:
        cli("import", hash_table(work / "h.csv", hashes.items()), "--from", "imagehash")
    else:
        cli("scan", fades, "--recipe", "imagehash:phash-9")
    assert calib.open().recipe == ("imagehash-81" if imported else "imagehash:phash-9")
    for th in occupied(calib.open()):
        most = cli("export", "--th", th, "--for", "imagehash", "--json").json["settings"][
            "max_distance"
        ]
        theirs = {
            frozenset((a, b)) for a, b in combinations(hashes, 2) if hashes[a] - hashes[b] <= most
        }
        assert theirs == predicted(calib.open(), th)


@pytest.mark.parametrize(
    "hasher", [hashers.PHash(), hashers.DHash(hash_size=5), hashers.PHash(16), hashers.BlockMean()]
)
def test_perception(fades, work, hasher):
    files = sorted(map(str, fades.iterdir()))
    records = hasher.compute_parallel([*files, "missing.png"], max_workers=1)
    (work / "h.json").write_text(json.dumps(records))
    pd.DataFrame(records).to_csv("t.csv")
    library = calib.from_hashes("h.json", source="perception", root=fades)
    assert library.recipe == f"perception-{hasher.hash_length}"
    assert (
        calib.from_hashes("t.csv", source="perception", root=fades).files().equals(library.files())
    )
    for th in occupied(library):
        settings = calib.load_config(library.export(th=th)).for_tool("perception").settings
        pairs = tools.deduplicate(files, hashers=[(hasher, settings["threshold"])])
        theirs = {frozenset(path.rpartition("/")[2] for path in pair) for pair in pairs}
        assert theirs == predicted(library, th)


def test_a_certified_threshold_is_worded_for_imagededup(media, cli):
    calib.scan(media, recipe="imagededup:dhash").label(oracle=same)
    result = cli("export", "--for", "imagededup", "--json").json
    assert result["certified"] and result["settings"] == {"max_distance_threshold": result["th"]}
    assert f"max_distance_threshold = {result['th']}" in cli("export", "--for", "imagededup").out


@pytest.mark.parametrize("recipe", ["phash", "imagehash:phash"])
def test_other_hashes_are_refused_before_anything_is_written(media, cli, work, recipe):
    cli("scan", media, "--recipe", recipe)
    for tool in ("imagededup", "perception", "czkawka", "stash", "vpdq"):
        assert f"These are {recipe} hashes" in cli("export", "--th", 4, "--for", tool, status=2).err
    assert not (work / "reports").exists()
    with pytest.raises(calib.RecipeMismatch):
        calib.Config(calib.Rule("imported-64", th=4)).for_tool("imagehash")


def test_the_json_config_is_the_same_config_and_keeps_up(lib, cli, work):
    lib.label(oracle=same)
    result = cli("export", "--for", "json", "--json").json
    twin = lib.config_path.with_suffix(".json")
    assert result["config"] == str(twin) and json.loads(twin.read_text()) == result["settings"]
    assert calib.load_config(twin) == calib.load_config(lib.config_path)
    assert calib.load_config(twin).certified
    lib.export(th=3)
    assert calib.load_config(twin).th == 3
    assert json.loads(lib.tune().export("own.JSON").read_text())["image"]["th"] == result["th"]
    (work / "bad.json").write_text('{"format": 1,}')
    with pytest.raises(calib.BadInput, match=r"bad\.json.*not valid JSON"):
        calib.load_config("bad.json")


@pytest.mark.parametrize(("th", "preset"), [(0, "Exact"), (7, "High"), (8, "Medium"), (14, "Low")])
def test_stash_gets_an_address_and_a_preset_that_is_no_looser(th, preset):
    settings = calib.Config(calib.Rule("stash-64", th)).for_tool("stash").settings
    assert settings["address"] == f"/sceneDuplicateChecker?distance={th}&durationDiff=-1"
    assert settings["preset"] == preset


@pytest.mark.parametrize(("th", "preset"), [(1, None), (2, "VeryHigh"), (29, "Medium")])
def test_an_older_czkawka_gets_a_preset_that_is_no_looser(th, preset):
    config = calib.Config(calib.Rule("czkawka:16_gradient_lanczos3-256", th))
    assert config.for_tool("czkawka").settings.get("similarity_preset") == preset
