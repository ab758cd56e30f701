import shutil

import pytest
from PIL import Image

import calib
from tests.making import picture


def through_pairs(lib, name, **rule):
    """What `pairs` says of one file, with that file first."""
    pairs = lib.pairs(**rule).loc[:, :"exact"]
    turned = pairs.rename(columns={"a": "b", "b": "a", "a_in_b": "b_in_a", "b_in_a": "a_in_b"})
    return {
        row.pop("b"): row
        for table in (pairs, turned)
        for row in table[table.a == name].drop(columns="a").to_dict("records")
    }


@pytest.mark.parametrize(
    ("folder", "rule"),
    [
        ("media", {"th": 10}),
        ("media", {"th": 32}),
        ("clips", {"th": 10}),
        ("clips", {"th": 16, "cutoff": 0.2, "direction": "smaller"}),
    ],
)
def test_a_lookup_agrees_with_pairs(request, folder, rule):
    lib = calib.scan(request.getfixturevalue(folder))
    assert len(lib.pairs(**rule))
    for name in lib.files().path:
        found = lib.lookup(lib.root / name, **rule).set_index("path")
        assert found.index[0] == name and found.exact[name]
        assert found.drop(name).to_dict("index") == through_pairs(lib, name, **rule)


def test_a_new_file_is_matched_and_not_added(media, clips, cli):
    Image.new("RGB", (64, 64)).save(media / "flat.png")
    lib = calib.scan(media)
    picture(1).resize((120, 90)).save("new.jpg")
    picture(99).save("other.jpg")
    assert "no threshold yet" in cli("lookup", "new.jpg", status=2).err
    cli("export", "--th", 8)
    before = lib.store.read_bytes()
    assert {row["path"] for row in cli("lookup", "new.jpg", "--json").json} == {
        "1.png",
        "small/1.jpg",
    }
    assert cli("lookup", "other.jpg", "--json").json == []
    assert lib.lookup(shutil.copy(media / "flat.png", ".")).path.tolist() == ["flat.png"]
    with pytest.raises(calib.NotApplicable, match="has no videos"):
        lib.lookup(clips / "0.mp4", th=10)
    assert "nowhere.jpg cannot be read" in cli("lookup", "nowhere.jpg", status=2).err
    with pytest.raises(calib.RecipeMismatch):
        lib.lookup(calib.fingerprint("new.jpg", recipe="dhash"))
    assert lib.store.read_bytes() == before
