"""Contact sheets: what goes on one, and when its answers count."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binom

import calib
from benchmarks.effort import KnownThumbnails, Labeller, sit
from benchmarks.overlooking import edited_copies, library_of
from benchmarks.screen_counts import answer_screens
from benchmarks.simulation import Known
from benchmarks.truths import read_groups
from calib.app.demo.look_alikes import burst, receipt
from calib.collection.thumbnails import thumbnails_of
from calib.labelling.labels import pair_of
from calib.stats import decoys
from calib.stats.decoys import Attention, Check
from tests.guarantee import holds
from tests.making import film, photo, press, same, shown, snapshot, video

pytestmark = pytest.mark.slow


@pytest.fixture
def lib(album_lib):
    return album_lib


def on_sheet(widget):
    return [tuple(map(widget.gallery.name, pair)) for pair in widget.state()["sheet"] or ()]


def is_decoy(pair):
    return any(name.startswith("A check") for name in pair)


def questions_on_sheet(widget):
    return {pair for pair in on_sheet(widget) if not is_decoy(pair)}


def confirm(widget, *, overlook=0, same=same):
    """Marks the pairs that differ, but for so many decoys that it overlooks."""
    pairs = on_sheet(widget)
    decoys_first = sorted(range(len(pairs)), key=lambda place: not is_decoy(pairs[place]))
    differing = [str(place) for place in decoys_first if not same(*pairs[place])]
    marks = dict.fromkeys(differing[overlook:], "different")
    return widget.act(widget.state()["turn"], "confirm", marks)


def finish(widget):
    """Gives the pairs that were on sheets, and those that came singly."""
    together, singly = [], []
    while (pairs := on_sheet(widget)) or (pair := shown(widget)):
        if pairs:
            together += pairs
            confirm(widget)
        else:
            singly.append(tuple(pair))
            press(widget, "same" if same(*pair) else "different")
    return together, singly


@pytest.mark.parametrize("hash_only", [False, True])
def test_sheets_count_once_twelve_decoys_are_found_and_decoys_are_no_labels(
    lib, hash_only, long_fit
):
    widget = lib.label(by="Kim", hash_only=hash_only)
    each = 12 if hash_only else 8  # the fit's pairs get close-ups, which take more room
    for number in (1, 2):
        assert len(pairs := on_sheet(widget)) == each + 4 and sum(map(is_decoy, pairs)) == 4
        assert confirm(widget)["labels"] == each * number
    assert set(lib.labels().source) == {"on a sheet that does not count yet"}
    with pytest.raises(calib.NotEnoughLabels, match=f"{2 * each} answers on sheets will count"):
        lib.tune()
    widget = calib.open().label(by="Kim", hash_only=hash_only)
    assert not set(pairs) & set(on_sheet(widget)) and confirm(widget)["labels"] == 3 * each
    assert lib.tune().labels == (3 * each if hash_only else 0)  # those of a fit come on top
    labels = lib.labels()
    assert (labels.label == "same").tolist() == list(map(same, labels.a, labels.b))
    assert set(zip(labels.source, labels.by, strict=True)) == {("answered by hand", "Kim")}
    assert len(questions_on_sheet(calib.open().label(by="Sam", hash_only=hash_only))) == each
    finish(widget)
    assert lib.tune().certified


def test_a_missed_decoy_brings_the_sheet_back_singly_and_a_second_ends_sheets(lib):
    widget = lib.label()
    asked = questions_on_sheet(widget)
    decoy_files = widget.state()["sheet"][list(map(is_decoy, on_sheet(widget))).index(True)]
    missed = confirm(widget, overlook=1)["missed"]
    assert missed["pairs"] == [decoy_files] and "its pairs come again" in missed["text"]
    assert not len(lib.labels())
    widget, again = calib.open().label(), set()
    while pair := shown(widget):
        assert "a sheet that did not count" in widget.state()["again"]
        again.add(tuple(pair))
        press(widget, "same" if same(*pair) else "different")
    assert again == asked
    assert "from now on" in confirm(widget, overlook=2)["missed"]["text"]
    assert not finish(calib.open().label())[0] and lib.tune().certified


def test_undo_withdraws_a_whole_sheet_and_sheets_can_be_turned_off(lib):
    widget = lib.label()
    for _ in range(4):
        pairs, asked, before = on_sheet(widget), questions_on_sheet(widget), len(lib.labels())
        confirm(widget)
    assert f"sheet's {len(asked)} answers" in press(widget, "undo")["last"]
    assert len(lib.labels()) == before and on_sheet(widget) == pairs
    assert press(widget, "switch")["pair"] and press(widget, "switch")["sheet"]
    assert lib.label(sheets=False).state()["pair"]


def test_of_two_tabs_one_sheet_stands_and_a_missing_file_blocks_it(lib, album, work):
    one, other = lib.label(), calib.open().label()
    turn, name = other.state()["turn"], on_sheet(one)[0][0]
    (album / name).rename(work / "away")
    with pytest.raises(calib.BadInput, match=f"{name} cannot be shown"):
        confirm(one)
    (work / "away").rename(album / name)
    confirm(one)
    assert "answered elsewhere" in other.act(turn, "confirm", {})["last"]
    assert len(lib.labels()) == 8 and on_sheet(other) == on_sheet(one)


def test_a_budget_holds_on_sheets(lib):
    finish(lib.label(budget=45, hash_only=True))
    assert len(lib.labels()) == lib.tune().labels == 45


@pytest.mark.parametrize("budget", [35, 70])
def test_a_budget_holds_on_the_sheets_of_a_fit_and_after_it(lib, budget, long_fit):
    together, singly = finish(lib.label(budget=budget))
    asked = [pair for pair in [*together, *singly] if not is_decoy(pair)]
    assert len(asked) == len(set(asked)) == len(lib.labels()) == budget
    assert len(singly) < 3


def test_marks_outlast_an_undo_and_decoys_that_come_again_count_once(lib):
    widget = lib.label()
    first = on_sheet(widget)
    confirm(widget)
    second, turn = on_sheet(widget), widget.state()["turn"]
    widget.mark(turn, {"3": "unsure"})
    widget.mark(turn - 1, {"4": "unsure"})  # it was meant for the sheet before
    for _ in range(3):
        state = press(widget, "undo")
        assert on_sheet(widget) == first
        assert state["marks"] == {n: "different" for n, pair in enumerate(first) if not same(*pair)}
        assert confirm(widget)["marks"] == {3: "unsure"} and on_sheet(widget) == second
    assert set(lib.labels().source) == {"on a sheet that does not count yet"}

    doubted = min(questions_on_sheet(widget))
    marks = {str(n): "unsure" for n, pair in enumerate(second) if is_decoy(pair) or pair == doubted}
    widget.act(widget.state()["turn"], "confirm", marks)
    later = calib.open().label()  # it has only the store to go by
    state = press(later, "undo")
    assert state["marks"][on_sheet(later).index(doubted)] == "unsure"
    assert "new altered pairs" in state["again"]


def test_a_short_job_spreads_its_pairs_over_the_sheets_that_it_takes_to_pass(lib, media):
    together, singly = finish(lib.label(budget=18, hash_only=True))
    assert not singly and len(together) == 18 + 12 and lib.tune().labels == 18
    assert calib.scan(media).label().state()["pair"]


def test_a_pair_whose_sheet_never_counted_says_why_it_comes_again(lib):
    widget = lib.label()
    asked = questions_on_sheet(widget)
    confirm(widget)
    assert "sheets count only once" in press(widget, "switch")["again"]
    assert tuple(shown(widget)) in asked


@pytest.mark.usefixtures("album_lib")
def test_pages_bursts_and_their_copies_get_close_ups_among_decoys_of_their_sort(album):
    rng = Random(0)
    for n in range(4):
        for k, (shot, exif) in enumerate(burst(rng, n)):
            shot.save(album / f"burst{n}x{k}.jpg", exif=exif)
        shot.resize((200 + n, 150)).save(album / f"sent/burst{n}x{k}.jpg", quality=60)
    for n in range(8):
        receipt(rng, 0).save(album / f"page{n}.jpg")
    widget = calib.scan(album).label(hash_only=True, keep_going=True, budget=170)
    forms = defaultdict(list)
    while (state := widget.state())["sheet"] or state["pair"]:
        forms[state["form"]] += on_sheet(widget) or [shown(widget)]
        if state["sheet"]:
            confirm(widget)
        else:
            press(widget, "same" if same(*shown(widget)) else "different")

    def both(word, form):
        return [pair for pair in forms[form] if all(word in name for name in pair)]

    assert len(forms["thumbnails"]) > 60 and len(forms[None]) < 10  # those are second looks
    assert both("burst", "close-ups") and both("page", "close-ups")
    assert not both("page", "thumbnails")
    assert all(a[-7] != b[-7] for a, b in both("burst", "thumbnails"))  # of two bursts
    assert any("page" in "".join(pair) for pair in filter(is_decoy, forms["close-ups"]))


def test_short_videos_come_as_filmstrips_of_the_same_moments(work):
    for n in range(2):
        for cut in range(5):
            video(work / f"{n}.{cut}.mp4", film(n)[6 * cut : 60])
    widget = calib.scan(work).label()
    state = widget.state()
    assert state["form"] == "filmstrips" and sum(map(is_decoy, on_sheet(widget))) == 3
    for files, names in zip(state["sheet"], on_sheet(widget), strict=True):
        strips = [side["wholes"] for side in widget.cell("filmstrips", *files)]
        first, second = (np.array(list(map(as_small_grey, strip))) for strip in strips)
        is_copy = not is_decoy(names) and names[0][0] == names[1][0]
        assert len(first) == 4 and (np.mean(abs(first - second) > 35) < 0.01) == is_copy


def test_videos_come_singly_if_they_are_long_or_may_differ_only_in_sound(clips, monkeypatch):
    for name in ("cover.mp4", "cover again.mp4"):
        video(clips / name, film(5)[:1] * (60 + len(name)))

    def form_of(lib, *names):
        collection = lib._current.now().one("video")
        contents = (collection.catalog.file_at(name).content for name in names)
        return thumbnails_of(collection).form(pair_of(*contents))

    lib = calib.scan(clips)
    assert form_of(lib, "0.mp4", "cut/0.mkv") == "filmstrips"
    assert form_of(lib, "cover.mp4", "cover again.mp4") is None
    with monkeypatch.context() as patch:
        patch.setattr("calib.collection.thumbnails._LONGEST_CLIP", 2)
        assert form_of(lib, "0.mp4", "cut/0.mkv") is None
    assert form_of(calib.scan(clips, video_recipe="dense+audio"), "0.mp4", "cut/0.mkv") is None


def test_someone_who_overlooks_30_percent_seldom_passes():
    rng = Random(0)

    def passes(rate):
        checks = [Check(4, sum(rng.random() < rate for _ in range(4))) for _ in range(15)]
        return any(Attention.of(checks[:count]).passed for count in range(16))

    assert sum(passes(0.3) for _ in range(2000)) <= binom.ppf(0.99, 2000, 0.02)
    assert sum(passes(0.02) for _ in range(200)) >= 195


def test_overlooking_on_sheets_keeps_the_guarantee_only_because_of_the_decoys(monkeypatch):
    library = KnownThumbnails(Known.built({0: (75, 5)}))

    def is_wrong(seed):
        return sit(library, Labeller(sheets=True, slips=0.02, overlooks=0.3), seed, [200]).wrong

    assert holds(is_wrong, runs=60)
    monkeypatch.setattr(Check, "__new__", lambda cls, count, _: tuple.__new__(cls, (count, 0)))
    monkeypatch.setattr(decoys, "_PASS", 0)
    assert not holds(is_wrong, runs=60)


@pytest.fixture(scope="module")
def look_alikes(tmp_path_factory):
    """186 copies, and 14 second shots that only their pixels give away: a precision of 0.93."""
    rng = Random(0)
    copies = edited_copies([photo(n) for n in range(186)], rng)
    shots = [[shot for shot, _ in burst(rng, n)][:2] for n in range(14)]
    return KnownThumbnails.measured(library_of(copies, shots, tmp_path_factory.mktemp("shots")))


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_overlooking_only_look_alikes_on_the_real_sheets_keeps_the_guarantee(look_alikes, share):
    assert look_alikes.known.precision[0] == 0.93
    who = Labeller(sheets=True, overlooks=share)
    wrong = [sit(look_alikes, who, seed, [300]).wrong for seed in range(60)]
    assert np.mean(wrong) <= 0.05


def test_that_simulation_catches_sheets_with_easy_decoys_and_every_pair(look_alikes):
    easy = replace(look_alikes, suspects=frozenset())
    who = Labeller(sheets=True, overlooks=0.5, finds_decoys=True)
    assert not holds(lambda seed: sit(easy, who, seed, [300]).wrong, runs=60)


def test_a_decoy_is_one_picture_with_a_part_moved_and_no_file_changes(album):
    before = snapshot(album)
    widget = calib.scan(album).label(hash_only=True)
    pairs = zip(widget.state()["sheet"], on_sheet(widget), strict=True)
    decoy_files = [files for files, names in pairs if is_decoy(names)]
    assert len(decoy_files) == 4
    for files in decoy_files:
        in_cell = [side["wholes"][0] for side in widget.cell("thumbnails", *files)]
        in_full = [side["src"] for side in widget.gallery.pair(*files)["sides"]]
        for shown_as in (in_cell, in_full):
            first, second = map(as_small_grey, shown_as)
            assert 0.03 < np.mean(abs(first - second) > 35) < 0.25
    assert snapshot(album) == before


def as_small_grey(address):
    with urlopen(address) as jpeg:
        return np.asarray(Image.open(jpeg).convert("L").resize((24, 24)), float)


@pytest.mark.usefixtures("album_lib")
def test_two_shots_that_only_their_pixels_give_away_come_singly_if_left_unmarked(album):
    for n in range(8):
        shot = Image.open(album / f"{n}.jpg")
        shot.paste(shot.crop((70, 55, 230, 175)), (80, 60))  # the middle has moved a little
        shot.resize((288, 216)).save(album / f"again{n}.jpg", quality=60)
    lib = calib.scan(album)
    widget = lib.label(hash_only=True, keep_going=True, budget=150)

    def is_second_shot(*names):
        return len({Path(name).stem.removeprefix("again") for name in names}) == 1

    warned = []
    while (state := widget.state())["sheet"] or state["pair"]:
        if state["sheet"]:
            confirm(widget, same=is_second_shot)  # it overlooks every one
            continue
        if "two shots of one scene" in state["again"]:
            warned.append(shown(widget))
        press(widget, "same" if same(*shown(widget)) else "different")
    called_same = lib.labels().query("label == 'same'")
    overlooked = sum(not same(a, b) for a, b in zip(called_same.a, called_same.b, strict=True))
    assert sum(not same(*pair) for pair in warned) > overlooked
    assert len(called_same) > 100 > 20 * sum(same(*pair) for pair in warned)


@pytest.mark.parametrize(("hash_only", "most_screens"), [(True, 20), (False, 16)])
def test_photos_take_few_screens(photos_lib, shared, hash_only, most_screens):
    widget = photos_lib.label(hash_only=hash_only)
    *screens, _ = answer_screens(widget, read_groups(shared / "photos"))
    assert len(screens) <= most_screens and photos_lib.tune().certified


def test_undo_stops_at_a_sheet_on_which_a_decoy_was_missed(lib):
    widget = lib.label()
    for _ in range(3):
        confirm(widget)
    assert confirm(widget, overlook=2)["missed"] and len(lib.labels()) == 24
    assert press(widget, "undo")["last"] == "Nothing to undo." and len(lib.labels()) == 24
    press(widget, "same")
    widget = calib.open().label()
    assert "Withdrew" in press(widget, "undo")["last"]
    assert not press(widget, "undo")["undo"] and len(lib.labels()) == 24
