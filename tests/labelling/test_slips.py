"""Second looks, who gave a label, and a colleague's labels."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

import calib
from benchmarks.effort import LABELLERS, KnownThumbnails, Labeller, sit
from benchmarks.simulation import Known
from calib.calibration.tuning.decision import GapCause
from calib.labelling.slips import SECOND_LOOK
from calib.stats.sampling import Sample
from tests.guarantee import holds
from tests.making import hash_rows, hash_table, press, same, shown, with_files

pytestmark = pytest.mark.slow

VALLEY = {0: (140, 0), 2: (60, 0), 4: (50, 0), 6: (60, 0), 8: (30, 1), 14: (5, 60), 16: (5, 200)}


def slipping_three_times(calls):
    def oracle(a, b):
        calls[a, b] += 1
        return same(a, b) and not (len(calls) in (5, 15, 25) and calls[a, b] == 1)

    return oracle


def test_an_oracle_is_asked_again_and_a_tie_goes_to_its_third_answer(lib):
    slipping = slipping_three_times(calls := Counter())
    progress = lib.label(oracle=slipping, budget=1000)
    labels = lib.labels()
    assert progress.asked == calls.total() and list(calls.values()).count(3) == 3
    assert (labels.label == "same").tolist() == list(map(same, labels.a, labels.b))
    assert all(count < 3 for pair, count in calls.items() if not same(*pair))
    assert lib.tune().certified and lib.tune().conclusion.grounds.overturned == 3
    assert lib.label(oracle=slipping).asked == 0


def test_a_person_sees_the_earlier_answer_once_and_tune_does_not_blame_the_hash(shown_lib):
    widget = shown_lib.label(by="Kim")
    for _ in range(3):
        state = press(widget, "different")
    while not state["earlier"]:
        state = press(widget, "same")
    assert state["earlier"] == {"label": "different", "by": "Your"}
    assert state["message"] == SECOND_LOOK
    assert shown_lib.tune().conclusion.decision.gap.cause is GapCause.DOUBTED
    doubted, other = shown(widget), calib.open().label(by="Sam")
    assert shown(other) == doubted and other.state()["earlier"]["by"] == "Kim's"
    press(other, "different")
    assert shown(widget) != doubted
    press(other, "undo")
    assert shown(other) == doubted and other.state()["earlier"]


def test_a_recheck_keeps_its_place_and_leaves_out_what_was_confirmed(media, work):
    lib = calib.scan(media)
    rows = ["0.png,1.png,same", "1.png,2.png,same", "0.png,2.png,different"]
    (work / "labels.csv").write_text("\n".join(["a,b,label", *rows]))
    lib.import_labels("labels.csv")
    seen = []
    while (state := (widget := lib.recheck()).state())["pair"]:
        assert SECOND_LOOK in state["message"] and shown(widget) not in seen
        seen.append(shown(widget))
        press(widget, state["earlier"]["label"])
    assert len(seen) == 3 and not len(lib.slips())


def test_an_import_lists_its_disagreements_until_they_are_rechecked(media, work, cli):
    lib = calib.scan(media)
    widget = lib.label(by="Kim")
    a, b = shown(widget)
    press(widget, "same")
    (work / "theirs.csv").write_text(f"a,b,label,by\n{a},{b},different,=Sam\n4.png,5.png,no,\n")
    said = cli("labels", "import", "theirs.csv", "--by", "Lab", "--json")
    [row] = said.json["disagreements"]
    assert [row[key] for key in ("label", "by", "earlier", "earlier_by")] == [
        *("different", "Sam", "same", "Kim")
    ]
    assert "from same to different" in said.err and a in cli("labels", "disagreements").out
    assert lib.labels().by.tolist() == ["Sam", "Lab"]
    recheck = lib.recheck(by="Kim")
    assert lib.slips().reason.tolist() == ["it was imported over “same” by Kim"]
    press(recheck, "same")
    assert not len(lib.disagreements())
    lib.export_labels("mine.csv")
    assert Path("mine.csv").read_text().splitlines()[0] == "a,b,label,by,second_look"


@pytest.mark.parametrize(("seed", "budget"), [(0, 110), (7, 1000)])
def test_tune_uses_a_colleagues_sample_at_once(work, seed, budget):
    table = hash_table(work / "hashes.csv", hash_rows(VALLEY))
    theirs = calib.from_hashes(table, store=work / "theirs.sqlite")
    theirs.label(oracle=same, seed=seed, budget=budget)
    theirs.export_labels("labels.csv")
    mine = calib.from_hashes(table)
    mine.import_labels("labels.csv")
    assert mine.tune().certified and mine.tune().th == theirs.tune().th
    assert mine.tune().labels == theirs.tune().labels == mine.tune().conclusion.grounds.imported


def test_cleaning_up_what_a_colleague_saw_ends_that_sample(album, work):
    theirs = calib.scan(album, store=work / "theirs.sqlite")
    theirs.label(oracle=same)
    theirs.export_labels("labels.csv")
    mine = calib.scan(shutil.copytree(album, work / "copy"))
    mine.import_labels("labels.csv")
    assert mine.tune().certified and not mine.label(oracle=same).asked
    (mine.root / mine.labels().a[0]).unlink()
    assert not calib.scan(mine.root).tune().certified


def test_the_first_certificate_comes_before_the_curve_and_then_it_pauses(work):
    lib = calib.from_hashes(hash_table(work / "valley.csv", with_files(work, hash_rows(VALLEY))))
    widget, first = lib.label(), None
    while pair := shown(widget):
        state = press(widget, "same" if same(*pair) else "different")
        if first is None and "is certified" in state["message"]:
            first = lib.labels()
    assert len(first) <= 100 and first.distance.max() < 14
    assert state["settled"] and "would fill in the curve" in state["message"]
    assert lib.tune().curve.recall[:-1].notna().all() and press(widget, "more")["pair"]


def test_it_says_when_checking_every_match_is_less_work(work):
    lib = calib.from_hashes(hash_table(work / "few.csv", hash_rows({0: (40, 0), 14: (0, 200)})))
    assert "checking every one is less work" in lib.label(oracle=same, budget=20).message
    assert lib.tune().conclusion.decision.hope.checks_all == 40


def test_slips_cost_little_and_blame_no_hash():
    library = KnownThumbnails(known := Known.built(VALLEY))
    runs = [sit(library, LABELLERS["Oracle, 5% slips"], seed, [400]) for seed in range(10)]
    assert sum(known.share_of_best(run.marks[400][0], 0.95) for run in runs) >= 7.5
    assert not any(run.blamed for run in runs)


def test_slips_keep_the_guarantee_only_with_room_left_for_them(monkeypatch):
    known = Known.built({0: (75, 5)})
    library = KnownThumbnails(
        known, dict.fromkeys(zip(known.contents[::2], known.contents[1::2], strict=True))
    )

    def is_wrong(seed):
        return sit(library, Labeller(sheets=True, slips=0.05), seed, [300]).wrong

    assert holds(is_wrong, runs=60)
    monkeypatch.setattr(Sample, "slip_rate", 0)
    assert not holds(is_wrong, runs=60)


@pytest.mark.parametrize("as_frame", [False, True])
def test_exported_labels_keep_their_second_looks(lib, work, as_frame):
    lib.label(oracle=slipping_three_times(Counter()), budget=1000)
    lib.export_labels("labels.csv")
    other = calib.from_hashes(work / "hashes.csv", store=work / "other.sqlite")
    other.import_labels(lib.labels() if as_frame else "labels.csv")
    assert other.tune().conclusion.grounds.overturned == 3 and other.tune().th == lib.tune().th
    assert other.labels().second_look.tolist() == lib.labels().second_look.tolist()
    assert set(other.labels().second_look) == {"", "yes", "overturned"}
    assert other.label(oracle=same).asked == 0 and not len(other.disagreements())


@pytest.mark.filterwarnings("ignore:.*changed 1 of the labels")
def test_an_imported_second_look_is_taken_in_and_may_still_disagree(media, work):
    lib = calib.scan(media)
    for rows in ("same,\n2.png,3.png,same,", "different,yes\n2.png,3.png,same,Overturned"):
        (work / "labels.csv").write_text(f"a,b,label,Second look\n0.png,1.png,{rows}\n")
        lib.import_labels("labels.csv")
    assert lib.labels().second_look.tolist() == ["yes", "overturned"]
    assert len(lib.disagreements()) == len(lib.slips()) == 1
    (work / "labels.csv").write_text("a,b,label,second_look\n0.png,1.png,same,twice\n")
    with pytest.raises(calib.BadInput, match="row 2: the second look 'twice'"):
        lib.import_labels("labels.csv")


def test_a_name_in_another_encoding_is_refused_and_not_garbled(media, work):
    lib, table = calib.scan(media), "a,b,label,by\n0.png,1.png,same,José\n"
    (work / "labels.csv").write_text(table, encoding="cp1252")
    with pytest.raises(calib.BadInput, match=r"row 2: the name .* UTF-8"):
        lib.import_labels("labels.csv")
    assert not len(lib.labels())
    (work / "labels.csv").write_text(table, encoding="utf-8")
    lib.import_labels("labels.csv")
    assert lib.labels().by.tolist() == ["José"]
