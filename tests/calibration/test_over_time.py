"""A certificate is a dated statement, which outlives growth and clean-ups."""

import re
import shutil
from pathlib import Path

import pytest

import calib
from tests.making import answer_truly, hash_rows, hash_table, picture, press, same, with_files

pytestmark = pytest.mark.filterwarnings("error::calib.CalibWarning")
GOOD = hash_rows({0: (200, 0), 4: (200, 0), 14: (0, 100)})


def imported(rows):
    return calib.from_hashes(hash_table(Path("hashes.csv"), rows), replace=True)


def new(true, false=0, *, seed=1):
    return hash_rows({4: (true, false)}, seed=seed)


@pytest.fixture(scope="module")
def certified_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certified")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        lib = imported(GOOD)
        lib.label(oracle=same)
        assert calib.load_config(lib.export()).certified
    return folder


@pytest.fixture
def lib(certified_folder, work):
    """400 true matches, certified at th=4. The certificate allows 20 false ones."""
    shutil.copytree(certified_folder, work, dirs_exist_ok=True)
    return calib.from_hashes("hashes.csv", store="data/hashes.sqlite")


def status(lib, **options):
    return lib.status(**options).kinds[0]


def questions(lib, **options):
    asked = []
    lib.label(oracle=lambda a, b: asked.append((a, b)) or same(a, b), **options)
    return asked


def events(lib):
    return list(lib.certificates().to_frame().event)


def test_files_that_add_no_match_change_nothing(lib, cli):
    imported([*GOOD, *hash_rows({30: (0, 50)}, seed=1)])
    assert (status(lib).config, status(lib).precision, status(lib).new_matches) == (
        "current",
        0.95,
        0,
    )
    assert "Note" not in cli("pairs").err and cli("status", "--check")
    assert not questions(lib) and lib.tune().certified and lib.tune().th == 4


def test_new_matches_count_as_false_until_the_margin_is_spent(lib, cli):
    imported(GOOD + new(8))
    [kind] = cli("status", "--check", "--json").json["kinds"]
    assert kind["precision"] == pytest.approx(380 / 408) and kind["new_matches"] == 8
    assert "Even if all are false, the precision is at least 93.1%" in kind["result"]
    assert not questions(lib) and not lib.tune().certified and lib.tune().th == 4
    assert "--margin 0.01` tops" in cli("status", "--check", "--margin", 0.01, status=1).out
    assert "Write two points as 0.02" in cli("status", "--margin", 2, status=2).err

    imported(GOOD + new(9))
    assert "under the 93% allowed" in cli("status", "--check", status=1).out
    assert "is outdated. 9 matches have come" in cli("pairs").err
    cli("status", "--check", "--margin", 0.03)


def test_a_top_up_asks_only_about_what_is_new_and_needs_no_export(lib, cli):
    imported(GOOD + new(40))
    asked = questions(lib)
    assert 0 < len(asked) <= 25 and all(a.startswith("s1") for a, _ in asked)
    assert status(lib).precision >= 0.95 and status(lib).new_matches == 0
    assert "topped up on" in status(lib).result and lib.tune().certified
    cli("status", "--check")
    assert not questions(lib)
    assert events(lib) == ["certified", "topped up", "today"]
    assert [row["matches"] for row in cli("certificates", "--json").json] == [400, 440, 440]
    assert "Over time" in lib.report().read_text()
    assert lib.certificates().plot().collections


def test_a_few_false_matches_do_not_sink_a_top_up(lib):
    imported(GOOD + new(95, 5))
    asked = questions(lib)
    assert not all(same(*pair) for pair in asked) and all(a.startswith("s1") for a, _ in asked)
    assert 0.94 <= status(lib).precision <= 0.99 and status(lib).config == "current"


def test_a_top_up_goes_on_where_it_stopped_though_more_files_have_come(lib):
    imported(GOOD + new(100))
    assert len(questions(lib, budget=3)) == 3
    assert events(lib)[1] == "top-up unfinished" and status(lib).config == "outdated"
    imported(GOOD + new(100) + new(2, seed=2))
    assert all(a.startswith("s1") for a, _ in questions(lib))
    assert events(lib) == ["certified", "topped up", "today"] and status(lib).new_matches == 2


def test_a_top_up_that_falls_short_leads_on_to_a_calibration(lib):
    imported(GOOD + new(0, 100))
    assert questions(lib) and status(lib).config == "refuted"
    assert events(lib)[:2] == ["certified", "top-up fell short"]
    with pytest.raises(calib.RefutedRule):
        lib.pairs()
    assert lib.tune().th == 0
    imported(GOOD + new(1, seed=2))
    assert status(lib).config == "current" and not questions(lib)


def test_deleting_a_false_match_that_a_top_up_has_seen_does_not_help_it(lib):
    rows = GOOD + new(50, 50)
    imported(rows)
    seen_false = {b for a, b in questions(lib, budget=8) if not same(a, b)}
    imported([row for row in rows if row[0] not in seen_false])
    questions(lib)
    assert seen_false and "topped up" not in events(lib) and not lib.status().passed


def test_a_clean_up_uses_the_certificate_and_costs_no_label(lib, cli):
    imported(GOOD[60:])
    assert (status(lib).config, status(lib).gone_matches) == ("current", 30)
    assert "partly used" in status(lib).result and status(lib).precision == pytest.approx(350 / 370)
    imported(GOOD[760:])
    assert re.search("Config +used", cli("status", "--check").out)
    assert not questions(lib) and not lib.tune().certified
    config = lib.config_path.read_text()
    assert lib.export().read_text() == config
    imported(GOOD[800:])
    assert status(lib).precision is None and "No match is left" in status(lib).result


def test_the_false_matches_that_a_clean_up_leaves_refute_it_only_past_its_allowance(lib):
    pairs = lib.pairs()
    left = pairs[~pairs.a.isin(lib.labels().a)].head(30)
    imported([row for row in GOOD if row[0] in {*left.a, *left.b}])
    for count, expected in ((20, "used"), (21, "refuted")):
        lib.import_labels(left.head(count).assign(label="different"))
        assert status(lib).config == expected


def test_growth_after_a_clean_up_is_topped_up_too(lib):
    imported(GOOD[700:] + new(40))
    asked = questions(lib)
    assert 0 < len(asked) <= 25 and all(a.startswith("s1") for a, _ in asked)
    assert status(lib).overall_precision >= 0.95 > status(lib).precision and lib.status().passed


def test_a_new_hash_for_a_path_is_a_new_file(lib):
    [(a, _), (b, _)] = GOOD[-2:]
    imported([*GOOD[:-2], (a, "0123456789abcdef"), (b, "0123456789abcdef")])
    assert status(lib).new_matches == 1


def test_a_large_group_does_not_hide_new_false_links(work):
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(100)]
    lib = imported(crowd)
    lib.label(oracle=same)
    lib.export()
    imported(crowd + hash_rows({0: (0, 10)}))
    assert status(lib).precision > 0.94 and status(lib).file_precision < 0.9
    assert status(lib).config == "outdated"


def test_correcting_answers_takes_the_certificate_back(lib):
    imported(GOOD + new(1))
    with pytest.warns(calib.CalibWarning, match="changed 10 of the labels"):
        lib.import_labels(lib.labels().query("label == 'same'").head(10).assign(label="different"))
    assert not lib.status().passed and status(lib).precision is None


def test_keep_going_calibrates_anew(lib):
    imported(GOOD[400:])
    assert questions(lib, keep_going=True, budget=150)
    lib.tune().export("elsewhere.toml")
    assert calib.load_config("elsewhere.toml").evidence.pairs == 200
    assert events(lib).count("certified") == 2


def test_a_person_tops_up_and_can_undo(lib, work):
    imported(with_files(work, GOOD + new(40)))
    widget = lib.label()
    assert "Topping up" in widget.state()["message"]
    assert list(answer_truly(widget)) and "The certificate stands" in widget.state()["message"]
    assert press(widget, "undo")["pair"] and status(lib).config == "outdated"
    assert list(answer_truly(widget)) and status(lib).config == "current"
    assert press(widget, "more")["pair"]


def test_a_clean_up_goes_on_in_the_groups_that_the_certificate_was_issued_for(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    lib.export()
    spare = set(lib.groups().query("spare").path)
    (media / spare.pop()).unlink()
    picture(4).reduce(2).save(media / "small/4.jpg")
    calib.scan(media)

    def marked():
        return {str(Path(path).relative_to(media)) for path in lib.choices(accept="spare").path}

    with pytest.warns(calib.CalibWarning, match="outdated|only for the groups that it was issued"):
        assert spare and marked() == spare
    assert [sorted(pair) for pair in questions(lib)] == [["4.png", "small/4.jpg"]]
    assert marked() == {*spare, "small/4.jpg"}


def test_what_a_clean_up_leaves_does_not_make_the_rule_stricter(work):
    rows = hash_rows({0: (3, 0), 8: (3, 0)})
    lib = imported(rows)
    lib.label(oracle=same)
    assert calib.load_config(lib.export()).th == 8
    imported(rows[:6])
    assert status(lib).next is None and calib.load_config(lib.export()).th == 8
    assert "all of the 6 pairs" in status(lib).result


def test_a_certificate_between_two_folders_counts_only_the_new_matches_between_them(work):
    def split(rows):
        return [
            (f"{'train' if path.endswith('a') else 'test'}/{path}", bits) for path, bits in rows
        ]

    rows = split(hash_rows({2: (5, 0)}))
    limited = imported(rows).between("train", "test")
    limited.label(oracle=same)
    limited.export()
    within = [(f"train/{path}", bits) for path, bits in new(4, seed=2)]
    lib = imported(rows + within + split(hash_rows({2: (1, 0)}, seed=1)))
    assert status(lib).new_matches == 1 and "--between train test` tops" in status(lib).next
    assert len(questions(limited)) == 1 and lib.status().passed


def test_uploads_are_topped_up_as_scanned_files_are(lib):
    paths, hashes = zip(*new(20), strict=True)
    lib.add(list(hashes), path=list(paths))
    lib.remove([path for path, _ in GOOD[:40]])
    assert (status(lib).new_matches, status(lib).gone_matches) == (20, 20)
    assert not lib.status().passed and questions(lib) and lib.status().passed
