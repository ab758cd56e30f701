import shutil
from random import Random

import pytest

import calib
from calib.calibration.tuning.decision import GapCause
from calib.store.label_store import StoredLabels
from tests.making import hash_rows, hash_table, picture, press, same, shown, sides, true_precision


@pytest.fixture
def lib(shown_lib):
    return shown_lib


def test_it_stops_once_the_answer_is_settled(lib):
    progress = lib.label(oracle=same, budget=1000)
    assert progress.settled and progress.labels == len(lib.labels()) <= progress.asked < 250
    assert lib.label(oracle=same).asked == 0
    assert lib.label(oracle=same, budget=5, keep_going=True).asked == 5


def test_short_sittings_ask_what_one_long_one_does(lib, work):
    for _ in range(4):
        assert calib.open().label(oracle=same, budget=15).asked == 15
    other = calib.from_hashes("hashes.csv", store=work / "other.sqlite")
    other.label(oracle=same, budget=60)
    assert other.labels().equals(lib.labels())


def test_the_first_seed_stays(lib, work):
    lib.label(oracle=same, budget=10, seed=1)
    with pytest.warns(calib.CalibWarning, match="keeps its first seed, 1"):
        lib.label(oracle=same, budget=10, seed=2)
    for seed in (1, 2):
        other = calib.from_hashes("hashes.csv", store=work / f"{seed}.sqlite")
        other.label(oracle=same, budget=20, seed=seed)
        assert other.labels().equals(lib.labels()) == (seed == 1)


def test_an_oracle_that_fails_loses_nothing(lib):
    answers = iter([True, False, None])
    with pytest.raises(calib.BadInput, match="None"):
        lib.label(oracle=lambda a, b: next(answers))
    assert calib.open().labels().label.tolist() == ["same", "different"]


def test_the_widget_commits_resumes_and_undoes_across_restarts(lib):
    widget, asked = lib.label(), []
    for action in ("same", "different", "similar", "unsure"):
        asked.append(shown(widget))
        press(widget, action)
        assert calib.open().labels().label.iloc[-1] == action
    restarted = calib.open().label()
    assert shown(restarted) == shown(widget)
    for pair in asked[:0:-1]:
        press(restarted, "undo")
        assert shown(restarted) == pair
    assert lib.labels().label.tolist() == ["same"]
    press(restarted, "different")
    assert lib.labels().label.tolist() == ["same", "different"]
    assert shown(restarted) in asked[2:]


def test_the_next_pair_is_always_one_that_was_announced(lib):
    widget = lib.label()
    state = widget.state()
    for action in Random(0).choices(["same", "different"], [40, 2], k=120):
        upcoming, state = state["upcoming"], press(widget, action)
        assert state["pair"] is None or (state["pair"] in upcoming and len(upcoming) <= 2)
    assert state["labels"] > 60


def test_a_distance_is_told_only_after_the_answer_and_does_not_foretell_the_next(lib):
    widget, distances = lib.label(), []
    assert "bits" not in str([widget.state(), sides(widget)])
    for _ in range(14):
        state = press(widget, "same")
        distances.append(lib.labels().distance.iloc[-1])
        assert state["last"] == "Last pair: same"
        assert state["measured"] == f"{distances[-1]} bits apart"
    assert sorted(distances[:7]) != distances[:7] != distances[7:]
    assert "bits" not in str(press(widget, "undo"))


def test_a_key_meant_for_an_earlier_pair_is_dropped(lib):
    widget = lib.label()
    turn = widget.state()["turn"]
    widget.act(turn, "same")
    widget.act(turn, "same")
    assert len(lib.labels()) == 1


def test_a_failed_save_asks_again(lib, monkeypatch):
    def full(*_, **__):
        raise calib.StoreError("disk is full")

    widget = lib.label()
    pair = shown(widget)
    with monkeypatch.context() as patch, pytest.raises(calib.StoreError):
        patch.setattr(StoredLabels, "save", full)
        press(widget, "same")
    assert shown(widget) == pair
    press(widget, "same")
    assert len(lib.labels()) == 1


def test_the_widget_stops_at_its_budget_and_can_go_on(lib):
    widget = lib.label(budget=1)
    press(widget, "same")
    assert shown(widget) == []
    press(widget, "more")
    assert len(shown(widget)) == 2


@pytest.mark.parametrize(
    ("answer", "options", "certified"),
    [("unsure", {}, False), ("similar", {}, False), ("similar", {"similar_is_same": True}, True)],
)
def test_only_same_counts_for_a_threshold(media, answer, options, certified):
    lib = calib.scan(media)
    widget = lib.label(**options)
    while shown(widget):
        press(widget, answer)
    assert lib.tune(**options).certified == certified


def test_labels_follow_content(media):
    calib.scan(media).label(oracle=same)
    (media / "0.png").rename(media / "renamed.png")
    kept = shutil.copy(media / "1.png", media.parent)
    picture(77).save(media / "1.png")
    labels = calib.scan(media).labels()
    assert "renamed.png" in {*labels.a} and "1.png" not in {*labels.a, *labels.b}
    shutil.copy(kept, media / "1.png")
    assert "1.png" in {*calib.scan(media).labels().a}


def test_a_changed_library_loses_its_certificate_and_reuses_its_labels(lib, work):
    first = lib.label(oracle=same, budget=1000).labels
    assert lib.tune().certified
    hash_table(work / "hashes.csv", hash_rows() + hash_rows({0: (0, 60), 4: (0, 60)}, seed=1))
    calib.from_hashes("hashes.csv")
    tuning = lib.tune()
    assert tuning.th is None and not tuning.certified
    assert tuning.conclusion.decision.gap.cause in (GapCause.NEW_SAMPLE, GapCause.UNANSWERED)
    with pytest.raises(calib.NoThreshold):
        lib.export()
    again = lib.label(oracle=same, budget=1000)
    assert again.asked < again.labels and first < len(lib.labels()) <= first + again.asked
    assert not lib.tune().certified


def test_a_small_change_costs_few_questions(lib, work):
    lib.label(oracle=same, budget=1000)
    hash_table(work / "hashes.csv", hash_rows() + hash_rows({2: (10, 0)}, seed=1))
    assert calib.from_hashes("hashes.csv").label(oracle=same).asked < 30
    assert true_precision(lib, lib.tune().th) >= 0.95


def test_imported_labels_answer_questions_but_never_tilt_the_estimate(lib, work):
    true = [(a, b) for a, b, *_ in lib.pairs(th=16).values if same(a, b)]
    (work / "true.csv").write_text("a,b,label\n" + "".join(f"{a},{b},same\n" for a, b in true))
    lib.import_labels("true.csv")
    with pytest.raises(calib.NotEnoughLabels, match="--labelled"):
        lib.tune()
    helped = lib.label(oracle=same, budget=1000)
    plain = calib.from_hashes("hashes.csv", store=work / "plain.sqlite")
    assert helped.asked < plain.label(oracle=same, budget=1000).asked / 2
    curve, unhelped = lib.tune().curve, plain.tune().curve
    assert curve.filter(regex="precision|pairs|labels").equals(
        unhelped.filter(regex="precision|pairs|labels")
    )
    # They only add the misses that the sample had not accounted for.
    assert not (curve.recall > unhelped.recall).any()
    assert (curve.known_misses >= unhelped.known_misses).all()


def test_a_slip_against_its_distance_is_offered_and_can_be_put_right(lib):
    wrong = []

    def slipping(a, b):
        if not wrong and a.startswith("s0d0"):
            wrong.extend(sorted((a, b)))
            return False
        return same(a, b)

    lib.label(oracle=slipping, budget=40)
    assert lib.slips().iloc[0][["a", "b"]].tolist() == wrong
    widget = lib.recheck()
    assert sorted(shown(widget)) == wrong
    press(widget, "same")
    assert wrong not in lib.slips()[["a", "b"]].values.tolist()
    press(widget, "undo")
    assert wrong in lib.slips()[["a", "b"]].values.tolist()


def test_answers_that_contradict_each_other_are_all_offered(media, work):
    lib = calib.scan(media)
    rows = ["0.png,1.png,same", "1.png,2.png,same", "0.png,2.png,different", "3.png,4.png,same"]
    (work / "labels.csv").write_text("\n".join(["a,b,label", *rows]))
    lib.import_labels("labels.csv")
    assert sorted(map(",".join, lib.slips()[["a", "b", "label"]].values)) == sorted(rows[:3])
