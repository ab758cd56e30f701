"""A session follows the store, and takes no answer about what cannot be shown."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import calib
from tests.making import choose, hash_rows, hash_table, picture, press, same, shown, with_files


@pytest.fixture
def lib(shown_lib):
    return shown_lib


def answer_truly(widget):
    return press(widget, "same" if same(*shown(widget)) else "different")


def test_after_a_rescan_it_announces_what_tune_does(media):
    widget = calib.scan(media).label()
    while shown(widget):
        state = answer_truly(widget)
    assert "is certified" in state["message"]
    for n in range(3):
        picture(4).resize((100 + n, 70)).save(media / f"other-{n}.jpg")
    lib = calib.scan(media)
    state = widget.state()
    assert state["pair"] and "is certified" not in state["message"]
    while shown(widget):
        state = answer_truly(widget)
    assert lib.tune().th is None and "No cutoff" in state["message"]


def test_it_pauses_while_a_scan_is_unfinished(media):
    lib = calib.scan(media)
    widget = lib.label()
    pair = shown(widget)
    with closing(sqlite3.connect(lib.store)) as store:
        store.executescript("DELETE FROM fingerprints; UPDATE library SET revision = revision + 1")
    state = widget.state()
    assert state["paused"] and not state["pair"] and "files to go" in state["message"]
    calib.scan(media)
    assert shown(widget) == pair


def test_of_two_tabs_the_first_answer_stands(lib):
    one, other = lib.label(), calib.open().label()
    turn = other.state()["turn"]
    press(one, "same")
    assert "answered “same” elsewhere" in other.act(turn, "different")["last"]
    assert lib.labels().label.tolist() == ["same"] and shown(other) == shown(one)


def test_undo_never_reaches_what_another_tab_answers(lib):
    one, other = lib.label(), calib.open().label()
    press(one, "same")
    assert other.state()["undo"] is None and press(other, "undo")["last"] == "Nothing to undo."
    first, second = shown(other)
    press(other, "different")
    press(one, "similar")
    said = press(other, "undo")["last"]
    assert said.startswith("Withdrew “different” for") and first in said and second in said
    assert lib.labels().label.tolist() == ["same", "similar"]


def test_an_undo_that_has_been_overtaken_withdraws_nothing_else(lib):
    one = lib.label()
    for answer in ("same", "different"):
        turn = press(one, answer)["turn"]
    assert "the earlier answer “different”" in press(calib.open().label(), "undo")["last"]
    assert "nothing was undone" in one.act(turn, "undo")["last"]
    assert lib.labels().label.tolist() == ["same"]


def test_undo_does_not_bring_back_a_slip_that_a_recheck_corrected(lib):
    widget, slip = lib.label(), None
    for _ in range(40):
        if slip is None and (pair := shown(widget))[0].startswith("s0d0"):
            slip = sorted(pair)
            press(widget, "different")
        else:
            answer_truly(widget)
    recheck = lib.recheck()
    assert sorted(shown(recheck)) == slip
    press(recheck, "same")
    for undoing in (widget, calib.open().label()):
        for _ in range(3):
            press(undoing, "undo")
        assert lib.labels().set_index(["a", "b"]).label[tuple(slip)] == "same"
    assert len(lib.labels()) == 34


def test_the_explorer_and_the_review_know_when_they_are_stale(media):
    lib = calib.scan(media)
    explorer, review = lib.explore(), lib.review(th=10)
    choose(review, kept := "0.png", "accept")
    assert not explorer.is_stale() and not review.is_stale()
    (media / kept).unlink()
    calib.scan(media)
    review.export()
    assert "remove" not in (lib.reports / "choices.csv").read_text()
    for view in (explorer, review):
        assert view.is_stale() and view.refresh() and not view.is_stale()
    assert review.start()["summary"].startswith("3 groups")


@pytest.fixture
def patchy(work):
    """800 files, of which 40 are missing and 20 are unsupported."""
    rows = hash_rows({0: (150, 0), 4: (150, 0), 14: (0, 100)})
    rows = [
        (str(Path(n).with_suffix(".exr")) if k % 40 == 1 else n, h) for k, (n, h) in enumerate(rows)
    ]
    for name, _ in with_files(work, rows)[10::20]:
        (work / name).unlink()
    return hash_table(work / "patchy.csv", rows)


def test_an_import_counts_the_files_that_cannot_be_shown(patchy, cli, tmp_path):
    said = cli("import", patchy, "--json")
    assert said.json["unshowable"] == 60
    assert (
        "60 of the 800 files cannot be shown: 40 not in" in said.err
        and "20 of an unsupported" in said.err
    )
    assert "--root FOLDER" in cli("import", hash_table(tmp_path / "away.csv")).err


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:60 of the 800")
def test_leaving_them_out_once_leads_to_a_certificate_that_says_so(patchy, cli):
    lib = calib.from_hashes(patchy)
    widget, leaves = lib.label(), 0
    while pair := widget.state()["pair"]:
        if all("src" in side for side in widget.gallery.pair(*pair)["sides"]):
            answer_truly(widget)
            continue
        for answer in ("same", "different", "similar", "unsure"):
            with pytest.raises(calib.BadInput, match="cannot be shown"):
                press(widget, answer)
        assert "Left out 60 files" in press(widget, "leave")["last"]
        leaves += 1
    tuning = lib.tune()
    assert "leaves out 60 files" in widget.state()["message"]
    assert leaves == 1 and tuning.th == 4 and tuning.conclusion.grounds.left_out == 60
    assert all(Path(name).exists() for name in (*lib.labels().a, *lib.labels().b))
    lib.export()
    assert "leaves out 60 files" in cli("groups").err and cli("status", "--check").out

    with_files(patchy.parent, [(name, "") for name in lib.files().path])
    lib.label()
    assert lib.tune().conclusion.grounds.left_out == 20 and not lib.status().passed


def test_leaving_out_is_no_way_to_skip_a_pair_or_to_empty_the_library(media):
    lib = calib.scan(media)
    widget = lib.label()
    pair = shown(widget)
    assert "nothing was left out" in press(widget, "leave")["last"] and shown(widget) == pair
    media.rename(media.with_name("unplugged"))
    shown(widget)
    with pytest.raises(calib.BadInput, match="Connect their drive"):
        press(widget, "leave")
