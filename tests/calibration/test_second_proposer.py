"""A second proposer, added from outside the package as docs/development.md shows."""

from itertools import combinations

import numpy as np
import pytest
from PIL import ImageOps

import calib
from calib.core.metrics import proposers
from tests.making import named_pairs, same, scene

pytestmark = pytest.mark.slow


class SameColours:
    """Proposes the pictures with nearly the same share of each colour, wherever those lie."""

    def fingerprint(self, picture):
        counts = np.reshape(picture.convert("RGB").histogram(), (3, 8, 32)).sum(axis=2)
        return (counts / counts.sum()).astype("<f4").tobytes()

    def pairs(self, first, second):
        rows, columns = (
            np.frombuffer(b"".join(side), "<f4").reshape(-1, 24) for side in (first, second)
        )
        return np.argwhere(abs(rows[:, None] - columns).sum(axis=2) < 0.25)


@pytest.fixture(autouse=True)
def unregistered(monkeypatch):
    monkeypatch.setattr(proposers, "_registered", {})


@pytest.fixture
def photos(tmp_path):
    """Forty photos. Twenty have a smaller copy, and twenty one that lost a strip on two sides."""
    (copies := tmp_path / "photos/copies").mkdir(parents=True)
    for n in range(40):
        scene(n).save(copies.parent / f"{n}.png")
        copy = scene(n).reduce(2) if n < 20 else ImageOps.crop(scene(n), (36, 26, 0, 0))
        copy.save(copies / f"{n}.jpg")
    return copies.parent


def calibrated(folder, recipe, **options):
    lib = calib.scan(folder, recipe=recipe, **options)
    lib.label(oracle=same, budget=400)
    lib.export()
    return lib


def test_it_is_calibrated_with_the_hash_and_finds_what_that_misses(photos):
    alone = calibrated(photos, "phash", store="data/alone.sqlite")
    recipe = f"phash+{calib.register_proposer(SameColours())}"
    lib = calibrated(photos, recipe, store="data/both.sqlite")
    tuning, pairs = lib.tune(), lib.pairs()
    assert tuning.certified and tuning.recipe == "phash+own:samecolours"
    assert all(map(same, pairs.a, pairs.b)) and len(pairs) == tuning.curve.pairs[tuning.setting]
    assert len(pairs) > len(alone.pairs()) and pairs.distance.max() > tuning.th
    # The hash, its histogram and a plain th are as without it.
    assert lib.files()["hash"].equals(alone.files()["hash"])
    assert np.array_equal(lib.histogram().counts, alone.histogram().counts)
    assert lib.pairs(th=12).equals(alone.pairs(th=12))


def test_the_config_and_a_lookup_give_exactly_the_sweeps_matches(photos):
    lib = calibrated(photos, f"phash+{calib.register_proposer(SameColours())}")
    config = calib.load_config(lib.config_path)
    prints = {path: config.fingerprint(photos / path) for path in lib.files().path}
    matched = {pair for pair in combinations(prints, 2) if config.matches(*map(prints.get, pair))}
    assert matched == named_pairs(lib.pairs())
    farthest = lib.pairs().sort_values("distance").iloc[-1]
    assert set(lib.lookup(photos / farthest.a).path) == {farthest.a, farthest.b}
    assert lib.explain(farthest.a, farthest.b).startswith("They match")


def test_it_runs_only_where_it_is_registered(photos):
    lib = calibrated(photos, f"phash+{calib.register_proposer(SameColours())}")
    proposers._registered.clear()
    config = calib.load_config(lib.config_path)
    for use in (lambda: config.matches(photos / "0.png", photos / "1.png"), calib.open().tune):
        with pytest.raises(calib.RecipeMismatch, match="register_proposer"):
            use()
    assert len(calib.open().pairs(th=6)) >= 20


def test_what_is_no_proposer_is_refused(photos):
    with pytest.raises(calib.BadInput, match="no method `fingerprint`"):
        calib.register_proposer(object())
    with pytest.raises(calib.BadInput, match="is for pictures"):
        calib.scan(photos, video_recipe=f"dense+{calib.register_proposer(SameColours())}")
