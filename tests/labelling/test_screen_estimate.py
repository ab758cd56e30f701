"""The labelling page gives one estimate, in screens, and a bar that does not mislead."""

from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import calib
from calib.labelling.screen_estimate import Answered, Estimate
from tests.making import hash_rows, hash_table, press, same, shown, with_files


def answer(widget):
    press(widget, "same" if same(*shown(widget)) else "different")
    return widget.state()["progress"]


def library():
    rows = hash_rows({0: (150, 0), 4: (150, 0), 14: (0, 100)})
    return calib.from_hashes(hash_table(Path("hashes.csv"), with_files(Path(), rows)))


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 500)), max_size=40), st.integers(1, 12))
def test_the_bar_is_never_full_while_a_question_is_left(screens, per_sheet):
    estimate, sheets = Estimate(), 0
    for done, (is_sheet, questions) in enumerate(screens, start=1):
        sheets += is_sheet
        answered = Answered(sheets, done - sheets)
        estimate = estimate.revised(answered, questions=questions, per_sheet=per_sheet)
        assert estimate.share < 1
        assert estimate.revised(answered, questions=questions, per_sheet=per_sheet) == estimate
        assert estimate.revised(answered, questions=0, per_sheet=per_sheet).share == 1


def test_the_estimate_is_for_the_job_up_to_its_pause():
    widget = library().label(sheets=False)
    bars = [widget.state()["progress"]]
    while shown(widget):
        bars.append(answer(widget))
    *asking, ended = bars
    assert (ended["share"], ended["total"]) == (1, len(asking))
    assert all(abs(bar["total"] - len(asking)) <= len(asking) / 3 for bar in asking[4:])
    assert all(now["share"] >= before["share"] or now["reason"] for before, now in pairwise(bars))
    assert list(dict.fromkeys(bar["step"] for bar in asking)) == list(asking[0]["steps"])

    press(widget, "more")
    assert "labelling goes on" in widget.state()["progress"]["reason"]
    assert answer(widget)["answered"] == len(asking) + 1


def test_a_budget_is_the_whole_job_and_undo_says_why_the_bar_went_back():
    widget = library().label(sheets=False, budget=5)
    answer(widget)
    assert answer(widget)["share"] == 2 / 5
    press(widget, "undo")
    bar = widget.state()["progress"]
    assert bar["share"] == 1 / 5 and "withdrawn" in bar["reason"]
    assert not answer(widget)["reason"]


def test_the_count_goes_on_after_a_reload():
    lib = library()
    widget = lib.label(sheets=False)
    for _ in range(3):
        answer(widget)
    assert lib.label(sheets=False).state()["progress"]["answered"] == 3
