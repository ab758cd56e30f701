"""A new hash and a new distance, added from outside the package, as docs/development.md shows."""

import numpy as np
import pytest

import calib
from calib.core.recipes.image import custom
from tests.making import counts, picture, same

OWN = """
import numpy as np

def greys(image):
    return np.asarray(image.convert("L").resize((8, 8)), float) / 255

def gap(a, b):
    return float(np.abs(a - b).{}())

greys.distance = gap
"""


def bright_cells(image):
    cells = np.asarray(image.convert("L").resize((8, 8)))
    return cells > np.median(cells)


def greys(image):
    return np.asarray(image.convert("L").resize((8, 8)), float) / 255


def mean_gap(a, b):
    return float(np.abs(a - b).mean())


@pytest.fixture(autouse=True)
def unregistered(monkeypatch):
    monkeypatch.setattr(custom, "_registered", {})


@pytest.fixture
def folder(tmp_path):
    """Forty pictures, and a smaller copy of thirty."""
    (small := tmp_path / "photos" / "small").mkdir(parents=True)
    for n in range(40):
        picture(n).save(small.parent / f"{n}.png")
        if n < 30:
            picture(n).reduce(2).save(small / f"{n}.jpg")
    return small.parent


@pytest.mark.parametrize(
    ("function", "distance", "name"),
    [
        (bright_cells, None, "own:bright_cells-64"),
        (greys, mean_gap, "own:greys-mean_gap"),
        (greys, "correlation", "own:greys-correlation"),
    ],
)
def test_it_calibrates_exports_and_applies(folder, function, distance, name):
    assert calib.register_recipe(function, distance=distance) == name
    lib = calib.scan(folder, recipe=name)
    assert lib.histogram().counts.sum() == 70 * 69 // 2
    lib.label(oracle=same)
    assert lib.tune().certified
    config, pairs = calib.load_config(lib.export()), lib.pairs()
    assert config.certified and config.recipe == name
    assert sum(map(same, pairs.a, pairs.b)) == 30 and len(pairs) <= 31
    assert config.matches(folder / "0.png", folder / "small/0.jpg")
    assert not config.matches(folder / "0.png", folder / "39.png")
    assert set(lib.lookup(folder / "3.png").path) == {"3.png", "small/3.jpg"}
    assert lib.groups().suggested.sum() == 30 and name in lib.report().read_text()
    assert name in set(lib.recipes(["phash"], oracle=same).to_frame().recipe)


def test_a_distance_counts_in_thousandths_rounded_up(folder):
    recipe = calib.register_recipe(greys, distance=mean_gap)
    a, b = (calib.fingerprint(folder / f"{n}.png", recipe=recipe) for n in (0, 1))
    assert a.distance(b) == np.ceil(1000 * mean_gap(greys(picture(0)), greys(picture(1))))


@pytest.mark.parametrize("distance", [lambda a, b: 0.5, lambda a, b: max(a - b), "no such metric"])
def test_what_is_no_distance_is_refused(distance):
    with pytest.raises(calib.BadInput, match="greys cannot be a recipe"):
        calib.register_recipe(greys, distance=distance)


def test_a_distance_runs_only_when_named_and_an_edit_outdates_it(folder, work, cli, monkeypatch):
    (work / "mine.py").write_text(OWN.format("mean"))
    lib = calib.scan(folder, recipe="mine.py:greys")
    lib.label(oracle=same)
    lib.export()
    custom._registered.clear()
    assert "CALIB_OWN_RECIPE" in cli("tune", status=2).err
    monkeypatch.setenv("CALIB_OWN_RECIPE", "mine.py:greys")
    assert cli("tune", "--json").json["certified"]
    (work / "mine.py").write_text(OWN.format("max"))
    custom._registered.clear()
    assert "Scan again" in cli("tune", status=2).err
    with pytest.warns(calib.CalibWarning, match="hashed again"):
        assert counts(calib.scan(folder))[0] == 70
    cli("status", "--check", status=1)
