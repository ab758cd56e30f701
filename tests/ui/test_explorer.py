import pytest

import calib
from tests.making import same, shot, video


def distances(cards):
    return {int(card["evidence"].split()[0]) for card in cards}


def test_examples_lie_next_to_the_line_and_mistakes_are_all_listed(lib):
    lib.label(oracle=same, budget=300, keep_going=True)
    labels = lib.labels()
    explorer = lib.explore()
    for th in (4, 9, 10):
        found = explorer.examples(th)
        assert distances(found["inside"]) == {th // 2 * 2}
        assert distances(found["outside"]) == {th // 2 * 2 + 2}
        for name, query in (
            ("false", f"distance <= {th} and label == 'different'"),
            ("missed", f"distance > {th} and label == 'same'"),
        ):
            wanted = labels.query(query)[["a", "b"]].values.tolist()
            assert sorted(sorted(card["names"]) for card in found[name]) == sorted(wanted)
    assert explorer.examples(10)["false"] and explorer.examples(4)["missed"]


def test_it_works_without_labels_and_claims_nothing(lib):
    state = lib.explore().state()
    figures = state["settings"][state["start"]]
    assert figures["name"] == "th=10" and figures["pairs"]["value"] == "353"
    assert not state["certified"]
    assert figures["precision"]["value"] == "too few labels" and "calib label" in state["advice"]
    assert not len(lib.labels())


def test_only_the_recommended_setting_is_exported_as_certified(lib):
    lib.label(oracle=same)
    explorer = lib.explore()
    th = lib.tune().th
    for setting, certified in ((th, True), (th + 2, False)):
        explorer.export(setting)
        config = calib.load_config(lib.config_path)
        assert (config.th, config.certified) == (setting, certified)

    labels = lib.labels().assign(label="different")
    labels.to_csv("changed.csv")
    with pytest.warns(calib.CalibWarning):
        lib.import_labels("changed.csv")
    explorer.export(th)
    config = calib.load_config(lib.config_path)
    assert (config.th, config.certified) == (th, False)


def test_an_explorer_of_another_recipe_exports_nothing(media):
    explorer = calib.scan(media).explore()
    lib = calib.scan(media, recipe="dhash-16")
    with pytest.raises(calib.RecipeMismatch):
        explorer.export(4)
    assert not lib.config_path.exists()


@pytest.mark.filterwarnings("error::UserWarning")
def test_videos_with_nothing_in_common_give_empty_charts(work):
    video("a.mp4", shot(0))
    video("b.mp4", shot(5))
    explorer = calib.scan(work).explore()
    assert {figures["pairs"]["value"] for figures in explorer.state()["settings"]} == {"0"}
    assert not any(explorer.examples(3).values())
