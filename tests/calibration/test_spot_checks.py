"""One library's rule is tried on another, and `status --all` shows them together."""

from pathlib import Path

import pytest

import calib
from tests.making import answer_truly, hash_rows, hash_table, picture, same, with_files

RULE = calib.Config(image=calib.Rule("imported-64", th=4))


def library(name, rows):
    return calib.from_hashes(hash_table(Path(f"{name}.csv"), rows))


def truth_of(rows):
    Path("truth.csv").write_text("path,group\n" + "".join(f"{p},{Path(p).stem}\n" for p, _ in rows))
    return "truth.csv"


def test_a_rule_that_passes_is_spot_checked_and_never_certified(cli):
    rows = hash_rows({0: (100, 0), 4: (100, 0), 14: (0, 50)})
    anna = library("anna", rows)
    anna.label(oracle=same)
    config = anna.export()
    boris = library("boris", rows)
    arguments = "spot-check", config, "--library", "boris", "--truth", truth_of(rows), "--json"
    result = cli(*arguments).json
    assert (result["asked"], result["passed"]) == (20, True)
    assert cli(*arguments).json["asked"] == 0
    written = calib.load_config(boris.config_path)
    assert (written.th, written.certified, written.evidence.spot_checked) == (4, False, 20)
    assert written.evidence.precision is None and not boris.tune().certified
    assert "current, spot-checked" in cli("status", "--check", "--library", "boris").out
    assert list(boris.certificates().to_frame().event) == ["spot-checked"]

    assert "keeps its own rule" in anna.spot_check(boris.config_path, oracle=same).summary
    assert calib.load_config(config).certified


def test_a_flagged_library_goes_on_to_label_with_those_answers(cli):
    rows = hash_rows({0: (200, 0), 4: (100, 100)})
    lib = library("clara", rows)
    RULE.save("rule.toml")
    result = cli("spot-check", "rule.toml", "--truth", truth_of(rows), "--json", status=1).json
    assert result["passed"] is False and "`calib label`" in result["advice"]
    assert not lib.config_path.exists() and lib.status().kinds[0].standing == "flagged"
    done = lib.label(oracle=same)
    assert lib.tune().th == 0 and done.labels >= done.asked + 15


def test_a_large_group_does_not_hide_the_false_matches_beside_it():
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(200)]
    lib = library("memes", crowd + hash_rows({0: (0, 150)}))
    result = lib.spot_check(RULE, oracle=same)
    assert result.passed is False and 20 < result.asked <= 30


def test_a_library_with_few_matches_or_none_is_checked_whole():
    assert library("few", hash_rows({2: (3, 0)})).spot_check(RULE, oracle=same).asked == 3
    result = library("none", hash_rows({30: (0, 3)})).spot_check(RULE, oracle=same)
    assert result.passed and not result.asked and "no match here" in result.summary


def test_growth_or_a_later_flag_outdates_a_spot_check_and_labels_refute_it():
    rows = hash_rows({2: (50, 0)})
    lib = library("boris", rows)
    lib.spot_check(RULE, oracle=same)
    assert library("boris", rows + hash_rows({2: (0, 50)}, seed=1)).status().passed
    library("boris", rows + hash_rows({2: (0, 51)}, seed=1))
    [kind] = lib.status().kinds
    assert kind.config == "outdated" and "spot-check" in kind.needs
    assert lib.spot_check(RULE, oracle=same).passed is False and not lib.status().passed
    lib.label(oracle=same)
    assert lib.status().kinds[0].config == "refuted"


def test_a_person_answers_it_in_the_widget(work):
    lib = library("boris", with_files(work, hash_rows({2: (30, 0)})))
    assert lib.spot_check(RULE).passed is None and not lib.config_path.exists()
    widget = lib.label_spot_check(RULE)
    assert len(list(answer_truly(widget))) == 20 and "is spot-checked" in widget.state()["message"]
    assert lib.config_path.exists() and lib.spot_check(RULE).passed


def test_a_config_of_another_recipe_or_kind_is_refused():
    lib = library("boris", hash_rows({2: (3, 0)}))
    with pytest.raises(calib.RecipeMismatch):
        lib.spot_check(calib.Config(image=calib.Rule("dhash", th=4)))
    with pytest.raises(calib.NotApplicable, match="no rule for pictures"):
        lib.spot_check(calib.Config(video=calib.Rule("dense", th=4, cutoff=0.5)))


def test_a_flagged_library_takes_the_other_s_weights(media, tmp_path):
    anna = calib.scan(media)
    anna.label(oracle=same)
    config = calib.load_config(anna.export())
    (other := tmp_path / "boris").mkdir()
    for n in range(10, 13):
        picture(n).save(other / f"{n}.png")
        picture(n).reduce(2).save(other / f"{n}.jpg")
    boris = calib.scan(other)
    assert boris.spot_check(config, oracle=lambda a, b: "10" not in a).passed is False
    boris.label(oracle=lambda a, b: "10" not in a)
    assert boris.tune().weights == config.image.weights
    assert boris.tune().conclusion.grounds.fitted == 0


def test_status_of_all_has_a_row_for_each_library(cli):
    assert "There is no library" in cli("status", "--all", status=2).err
    rows = hash_rows({2: (10, 0)})
    for name in ("certified", "grown"):
        library(name, rows).label(oracle=same)
        calib.open(f"data/{name}.sqlite").export()
    library("checked", rows).spot_check(RULE, oracle=same)
    library("flagged", hash_rows({2: (5, 5)})).spot_check(RULE, oracle=same)
    library("labelled", rows).label(oracle=same)
    library("untouched", rows)
    cli("status", "--all", "--check")
    library("grown", rows + hash_rows({2: (5, 0)}, seed=1))
    Path("data/broken.sqlite").write_text("not a store" * 100)
    table = cli("status", "--all", "--check", "--json", status=1).json
    assert {row["library"]: (row["standing"], row["needs"]) for row in table[1:]} == {
        "certified": ("certified", None),
        "checked": ("spot-checked", None),
        "flagged": ("flagged", "`calib label --library flagged`"),
        "grown": ("outdated", "a top-up: `calib label --library grown`"),
        "labelled": ("not calibrated", "`calib export --library labelled`"),
        "untouched": (
            "not calibrated",
            "`calib label --library untouched`, or `calib spot-check CONFIG --library untouched`",
        ),
    }
    assert table[0]["standing"] == "unreadable" and "broken.sqlite" in table[0]["needs"]
    assert table[2]["rule"] == "imported-64 th=4"
    assert "every library" in cli("status", "--all", "--library", "grown", status=2).err
