"""The fit of the weights in a session, and in a colleague's copy of the library."""

from pathlib import Path

import pytest

import calib
from calib.calibration.tuning.decision import GapCause
from calib.labelling.labels import Answer, Label, Source
from calib.store.label_store import StoredLabels
from tests.making import press, same, scene, shown
from tests.reusing import copy_store, scanned_once

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def compared_store(made_album, tmp_path_factory):
    """A store of the album without labels, whose cache has the compared pixels."""
    scanned = scanned_once(tmp_path_factory, "album", made_album)
    store = copy_store(scanned, tmp_path_factory.mktemp("compared") / "album.sqlite")
    calib.open(store, workers=1).label(oracle=same, budget=0)
    return store


@pytest.fixture
def fresh(compared_store, work):
    """Opens another unlabelled store of the album at each call."""

    def open_copy(name):
        return calib.open(copy_store(compared_store, work / f"{name}.sqlite"), workers=1)

    return open_copy


def fit_of(lib, *, similar_is_same=False):
    return lib._current.now().one("image").fits.current(similar_is_same=similar_is_same)


def asked_until_fitted(lib, **options):
    """The questions that an oracle gets before the weights are frozen."""
    asked = []

    def oracle(a, b):
        if fit_of(lib) is None:
            asked.append((a, b))
        return same(a, b)

    lib.label(oracle=oracle, budget=64, **options)
    return asked


def certificate(lib, **options):
    tuning = lib.tune(**options)
    assert tuning.certified
    return tuning.th, tuning.cutoff, tuning.weights


def answer_on_sheets(widget):
    while (state := widget.state())["sheet"] or state["pair"]:
        if state["pair"]:
            press(widget, "same" if same(*shown(widget)) else "different")
            continue
        places = enumerate(state["sheet"])
        differing = [place for place, pair in places if not same(*map(widget.gallery.name, pair))]
        widget.act(state["turn"], "confirm", dict.fromkeys(map(str, differing), "different"))


def test_the_fit_knows_nothing_of_the_ranks_or_of_other_answers(fresh, long_fit):
    one = fresh("one")
    asked = asked_until_fitted(one, seed=1)
    assert len(asked) == fit_of(one).labels > 8

    other = fresh("other")
    assert asked_until_fitted(other, seed=2) == asked
    assert fit_of(other) == fit_of(one)

    # A sample has left answers behind, and every pair that the fit does not ask about is wrong.
    sampled = fresh("sampled")
    fit_questions = set(map(frozenset, asked))
    sampled.label(oracle=lambda a, b: {a, b} in fit_questions and same(a, b), hash_only=True)
    assert "different" in set(sampled.labels().label)
    sampled.label(oracle=same, budget=64)
    assert fit_of(sampled) == fit_of(one)


def test_a_second_look_does_not_reach_the_weights(fresh):
    """A sample chooses second looks by rank. A colleague's store must also give the same fit."""
    fits = []
    for name in ("slipped", "overturned"):
        lib = fresh(name)
        lib.label(oracle=lambda a, b: False, budget=1)
        if name == "overturned":
            labels = StoredLabels(lib._database)
            second_look = Answer(Label.SAME, Source.PERSON, confirmed=True)
            labels.add(dict.fromkeys(labels.answers(), second_look))
        lib.label(oracle=same, budget=64)
        fits.append(fit_of(lib))
    assert fits[0] is not None and fits[0] == fits[1]


def test_short_sittings_ask_what_one_long_one_does_and_keep_the_first_seed(fresh, long_fit):
    long = fresh("long")
    long.label(oracle=same, budget=70, seed=7)
    short = fresh("short")
    assert short.label(oracle=same, budget=7, seed=7).asked == 7
    assert fit_of(short) is None
    assert short.tune().conclusion.decision.gap.cause is GapCause.UNFITTED
    with pytest.warns(calib.CalibWarning, match="keeps its first seed, 7"):
        short.label(oracle=same, budget=7, seed=8)
    for _ in range(8):
        assert calib.open(short.store).label(oracle=same, budget=7).asked == 7
    assert short.labels().equals(long.labels())
    assert fit_of(short) == fit_of(long) is not None


def test_undo_across_a_round_takes_a_slip_out_of_the_fit(fresh, long_fit):
    careful = fresh("careful")
    careful.label(oracle=same, budget=64)
    lib = fresh("slipping")
    widget = lib.label(sheets=False)
    for _ in range(7):
        press(widget, "same" if same(*shown(widget)) else "different")
    slipped = shown(widget)
    press(widget, "different" if same(*slipped) else "same")
    press(widget, "same")
    press(widget, "undo")
    press(lib.label(sheets=False), "undo")
    assert shown(lib.label(sheets=False)) == slipped
    lib.label(oracle=same, budget=64)
    assert fit_of(lib) == fit_of(careful) is not None


def test_two_tabs_share_one_fit_and_undo_does_not_thaw_it(fresh):
    alone = fresh("alone")
    alone.label(oracle=same, budget=64)
    lib = fresh("tabs")
    tabs = [lib.label(sheets=False), calib.open(lib.store).label(sheets=False)]
    for number in range(fit_of(alone).labels):
        assert fit_of(lib) is None
        tab = tabs[number % 2]
        last = shown(tab)
        press(tab, "same" if same(*last) else "different")
    assert fit_of(lib) == fit_of(alone)
    assert shown(tabs[0]) == shown(tabs[1]) != last

    # A pair of the sample has been seen, so the weights may no longer change.
    press(tab, "undo")
    assert shown(tab) == last
    press(tab, "unsure")
    assert fit_of(lib) == fit_of(alone)


def test_a_rescan_in_the_middle_gives_the_fit_of_the_new_library(album, work, long_fit):
    lib = calib.scan(album)
    widget = lib.label(sheets=False)
    for _ in range(11):
        press(widget, "same" if same(*shown(widget)) else "different")
    gone = shown(widget)[0]
    (album / gone).unlink()
    scene(200).save(album / "200.jpg")
    scene(200).reduce(2).save(album / "sent/200.jpg", quality=30)
    lib = calib.scan(album)
    assert shown(widget) and gone not in shown(widget)
    lib.label(oracle=same)
    unhurried = calib.scan(album, store=work / "unhurried.sqlite")
    unhurried.label(oracle=same)
    assert fit_of(lib) == fit_of(unhurried)
    assert certificate(lib) == certificate(unhurried)


def test_a_fit_without_similar_answers_serves_both_ways_of_counting_them(fresh):
    lib = fresh("plain")
    lib.label(oracle=same)
    assert certificate(lib, similar_is_same=True) == certificate(lib)


@pytest.mark.parametrize("forms", [[False], [True], [False, True], [True, False]])
def test_a_colleagues_labels_give_the_same_certificates_at_once(fresh, forms):
    theirs = fresh("theirs")
    certificates = {}
    for hash_only in forms:
        theirs.label(oracle=same, seed=3, hash_only=hash_only)
        certificates[hash_only] = certificate(theirs, hash_only=hash_only)
    theirs.export_labels("labels.csv")
    mine = fresh("mine")
    mine.import_labels("labels.csv")
    for hash_only in forms:
        assert certificate(mine, hash_only=hash_only) == certificates[hash_only]
    if False in forms:
        assert fit_of(mine) == fit_of(theirs)
    assert mine.label(oracle=same, hash_only=forms[-1]).asked == 0


def test_so_do_answers_on_sheets_in_another_folder(fresh, album):
    theirs = fresh("theirs")
    answer_on_sheets(theirs.label())
    theirs.export_labels("labels.csv")
    mine = calib.scan(album)
    mine.import_labels("labels.csv")
    assert fit_of(mine) == fit_of(theirs)
    assert certificate(mine) == certificate(theirs)


def test_so_do_labels_that_count_similar_shots_as_the_same(fresh):
    theirs = fresh("theirs")
    press(theirs.label(similar_is_same=True, sheets=False), "similar")
    theirs.label(oracle=same, similar_is_same=True)
    assert fit_of(theirs) is None
    theirs.export_labels("labels.csv")
    mine = fresh("mine")
    mine.import_labels("labels.csv")
    assert certificate(mine, similar_is_same=True) == certificate(theirs, similar_is_same=True)


@pytest.mark.parametrize("with_fit", [False, True])
def test_a_hand_picked_table_draws_nothing(fresh, with_fit):
    picked = {(f"{n}.jpg", f"sent/{n}.jpg") for n in range(0, 110, 4)}
    if with_fit:
        picked |= {tuple(sorted(pair)) for pair in asked_until_fitted(fresh("theirs"))}
    rows = (f"{a},{b},{'same' if same(a, b) else 'different'}\n" for a, b in sorted(picked))
    Path("picked.csv").write_text("a,b,label\n" + "".join(rows))
    mine = fresh("mine")
    mine.import_labels("picked.csv")
    assert (fit_of(mine) is not None) == with_fit
    assert not mine._current.now().one("image").has_any_sample
    with pytest.raises(calib.NotEnoughLabels):
        mine.tune()
