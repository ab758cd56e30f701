"""Contact sheets: what goes on one, and when its answers count."""

import shutil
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
from benchmarks.simulation import Known
from calib.app.demo.look_alikes import burst, receipt
from calib.stats import decoys
from calib.stats.decoys import Attention, Check
from tests.guarantee import holds
from tests.making import photo, press, same, shown, snapshot

pytestmark = pytest.mark.slow


@pytest.fixture
def lib(album_lib):
    return album_lib


def on_sheet(widget):
    return [tuple(map(widget.gallery.name, pair)) for pair in widget.state()["sheet"] or ()]


def is_decoy(pair):
    return not all(name.endswith(".jpg") for name in pair)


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
    for number in (1, 2):
        assert len(pairs := on_sheet(widget)) == 12 and sum(map(is_decoy, pairs)) == 4
        assert confirm(widget)["labels"] == 8 * number
    assert set(lib.labels().source) == {"on a sheet that does not count yet"}
    with pytest.raises(calib.NotEnoughLabels, match="16 answers on sheets will count"):
        lib.tune()
    widget = calib.open().label(by="Kim", hash_only=hash_only)
    assert not set(pairs) & set(on_sheet(widget)) and confirm(widget)["labels"] == 24
    assert lib.tune().labels == (24 if hash_only else 0)  # those of a fit come on top
    labels = lib.labels()
    assert (labels.label == "same").tolist() == list(map(same, labels.a, labels.b))
    assert set(zip(labels.source, labels.by, strict=True)) == {("answered by hand", "Kim")}
    assert len(questions_on_sheet(calib.open().label(by="Sam", hash_only=hash_only))) == 8
    finish(widget)
    assert lib.tune().certified


def test_a_missed_decoy_brings_the_sheet_back_singly_and_a_second_ends_sheets(lib):
    widget = lib.label()
    asked = questions_on_sheet(widget)
    assert "its pairs come singly" in confirm(widget, overlook=1)["warning"]
    assert not len(lib.labels())
    widget, again = calib.open().label(), set()
    while pair := shown(widget):
        again.add(tuple(pair))
        press(widget, "same" if same(*pair) else "different")
    assert again == asked
    assert "from now on" in confirm(widget, overlook=2)["warning"]
    assert not finish(calib.open().label())[0] and lib.tune().certified


def test_undo_withdraws_a_whole_sheet_and_sheets_can_be_turned_off(lib):
    widget = lib.label()
    for _ in range(4):
        asked, before = questions_on_sheet(widget), len(lib.labels())
        confirm(widget)
    assert f"sheet's {len(asked)} answers" in press(widget, "undo")["last"]
    assert len(lib.labels()) == before and asked & set(on_sheet(widget))
    assert press(widget, "switch")["pair"] and press(widget, "switch")["sheet"]
    assert lib.label(sheets=False).state()["pair"]


def test_of_two_tabs_one_sheet_stands_and_a_missing_file_blocks_it(lib, album, work):
    one, other = lib.label(), calib.open().label()
    turn, name = other.state()["turn"], on_sheet(one)[0][0]
    (album / name).rename(work / "away")
    with pytest.raises(calib.BadInput, match="cannot be shown"):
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


@pytest.mark.usefixtures("album_lib")
def test_pages_bursts_and_their_copies_come_singly(album):
    rng = Random(0)
    for n in range(4):
        for k, (shot, exif) in enumerate(burst(rng, n)):
            shot.save(album / f"burst{n}x{k}.jpg", exif=exif)
        shot.resize((200 + n, 150)).save(album / f"sent/burst{n}x{k}.jpg", quality=60)
    for n in range(4):
        receipt(rng, 0).save(album / f"page{n}.png")
    together, singly = finish(calib.scan(album).label(hash_only=True, keep_going=True, budget=170))

    def both(word, pairs):
        return [pair for pair in pairs if all(word in name for name in pair)]

    assert len(together) > 60 and both("burst", singly) and both("page", singly)
    assert not both("page", together)
    assert all(a[-7] != b[-7] for a, b in both("burst", together))  # of two bursts


def test_videos_and_short_jobs_come_singly(media, clips):
    assert calib.scan(media).label().state()["pair"]
    assert calib.scan(shutil.copytree(clips, media / "clips")).label().state()["sheets"] is None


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
    easy = replace(look_alikes, singly=frozenset())
    who = Labeller(sheets=True, overlooks=0.5, finds_decoys=True)
    assert not holds(lambda seed: sit(easy, who, seed, [300]).wrong, runs=60)


def test_a_decoy_is_one_picture_with_a_part_moved_and_no_file_changes(album):
    before = snapshot(album)
    widget = calib.scan(album).label()
    pairs = zip(widget.state()["sheet"], on_sheet(widget), strict=True)
    decoy_files = [files for files, names in pairs if is_decoy(names)]
    assert len(decoy_files) == 4
    for files in decoy_files:
        for shown_as in (map(widget.gallery.on_sheet, files), widget.gallery.pair(*files)["sides"]):
            first, second = (as_small_grey(side["src"]) for side in shown_as)
            assert 0.03 < np.mean(abs(first - second) > 35) < 0.25
    assert snapshot(album) == before


def as_small_grey(address):
    with urlopen(address) as jpeg:
        return np.asarray(Image.open(jpeg).convert("L").resize((24, 24)), float)


@pytest.mark.usefixtures("album_lib")
def test_two_shots_that_only_their_pixels_give_away_come_singly(album):
    for n in range(8):
        shot = Image.open(album / f"{n}.jpg")
        shot.paste(shot.crop((70, 55, 230, 175)), (80, 60))  # the middle has moved a little
        shot.resize((288, 216)).save(album / f"again{n}.jpg", quality=60)
    together, singly = finish(calib.scan(album).label(hash_only=True, keep_going=True, budget=150))

    def second_shots(pairs):
        stems = ({Path(name).stem for name in pair} for pair in pairs)
        return [pair for pair in stems if any(pair == {f"{n}", f"again{n}"} for n in range(8))]

    assert len(second_shots(singly)) > len(second_shots(together))
    assert sum(same(*pair) for pair in together) > 100 > 20 * sum(same(*pair) for pair in singly)


@pytest.mark.parametrize(("hash_only", "most_screens"), [(True, 25), (False, 40)])
def test_photos_take_few_screens(photos_lib, shared, hash_only, most_screens):
    """The verified rule asks about more pairs that thumbnails would not settle."""
    oracle = photos_lib.truth(shared / "photos/truth.csv")
    widget = photos_lib.label(hash_only=hash_only)
    screens = 0

    def are_same(*names):
        return not is_decoy(names) and oracle(*names)

    while on_sheet(widget) or shown(widget):
        screens += 1
        if on_sheet(widget):
            confirm(widget, same=are_same)
        else:
            press(widget, "same" if oracle(*shown(widget)) else "different")
    assert screens <= most_screens and photos_lib.tune().certified


def test_undo_stops_at_a_sheet_on_which_a_decoy_was_missed(lib):
    widget = lib.label()
    for _ in range(3):
        confirm(widget)
    assert confirm(widget, overlook=2)["warning"] and len(lib.labels()) == 24
    assert press(widget, "undo")["last"] == "Nothing to undo." and len(lib.labels()) == 24
    press(widget, "same")
    widget = calib.open().label()
    assert "Withdrew" in press(widget, "undo")["last"]
    assert not press(widget, "undo")["undo"] and len(lib.labels()) == 24
