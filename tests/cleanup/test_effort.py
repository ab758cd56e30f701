"""Counts the pictures that `groups` decodes, and the pairs that it compares."""

import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from weakref import WeakSet

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw, ImageEnhance

import calib
from calib.cleanup.groups import examination, picture_comparer
from calib.cleanup.groups.representative import Record, rank_contents
from calib.cleanup.versions import lineage, pictures
from calib.cleanup.versions.differences import Aspect, Difference, Relation
from calib.cleanup.versions.stills import read_still
from calib.text import progress
from tests.making import photo

SIZE = 160, 120


def recorded(monkeypatch, module, name):
    """The first argument of each call of a function, as the calls are made."""
    function = getattr(module, name)
    calls = []

    def record(first, *others, **options):
        calls.append(first)
        return function(first, *others, **options)

    monkeypatch.setattr(module, name, record)
    return calls


def save_copies(count):
    photo(0, SIZE).save("original.jpg", quality=95)
    for number in range(1, count):
        Image.open("original.jpg").save(f"copy{number}.jpg", quality=30 + number)


@pytest.mark.parametrize("count", [5, 40])
def test_each_copy_is_decoded_once_and_compared_only_with_its_original(work, monkeypatch, count):
    save_copies(count)
    lib = calib.scan(work)
    decoded = recorded(monkeypatch, picture_comparer, "read_still")
    compared = recorded(monkeypatch, picture_comparer, "compare_pictures")
    table = lib.groups(th=10)
    assert table.spare.sum() == count - 1
    assert len(decoded) == count and len(compared) == count - 1


def test_a_picture_is_decoded_once_when_its_leader_loses(work, monkeypatch):
    photo(0, SIZE).save("original.jpg", quality=70)
    for number in range(8):
        edit = ImageEnhance.Contrast(Image.open("original.jpg")).enhance(1.1 + number / 30)
        edit.save(f"edit{number}.jpg", quality=98)
    lib = calib.scan(work)
    decoded = recorded(monkeypatch, picture_comparer, "read_still")
    compared = recorded(monkeypatch, picture_comparer, "compare_pictures")
    assert lib.groups(th=10).path[0] == "original.jpg"
    assert list(Counter(decoded).values()) == [1] * 9 and len(compared) > 8


def test_the_frames_of_a_time_lapse_meet_their_leader_and_few_others(work, monkeypatch):
    for number in range(20):
        frame = ImageEnhance.Contrast(photo(0, SIZE)).enhance(0.8 + number / 50)
        ImageDraw.Draw(frame).rectangle((7 * number, 100, 7 * number + 6, 106), "magenta")
        frame.save(f"frame{number}.png")
    lib = calib.scan(work)
    compared = recorded(monkeypatch, picture_comparer, "compare_pictures")
    table = lib.groups(th=16)
    assert len(table) == 20 and not table.spare.any()
    assert len(compared) == 19 + 5


def test_a_group_of_large_pictures_keeps_only_a_few_decoded(work, monkeypatch):
    save_copies(12)
    lib = calib.scan(work)
    monkeypatch.setattr(picture_comparer, "_MOST_HELD", 3 * read_still(Path("original.jpg")).memory)
    held = WeakSet()
    counts = []

    def read(*arguments):
        still = read_still(*arguments)
        held.add(still)
        counts.append(len(held))
        return still

    monkeypatch.setattr(picture_comparer, "read_still", read)
    assert lib.groups(th=10).spare.sum() == 11
    assert len(counts) == 12 and max(counts) == 4


def test_groups_of_hashes_without_files_do_not_load_opencv(work, monkeypatch):
    monkeypatch.setattr("calib.core.opencv.opencv", lambda: pytest.fail("OpenCV was loaded"))
    Path("hashes.csv").write_text("path,hash\na.jpg,a30febcfd9c2825f\nb.jpg,a30febcfd9c2825e\n")
    assert sorted(calib.from_hashes("hashes.csv").groups(th=4).path) == ["a.jpg", "b.jpg"]


def test_two_exposures_are_not_searched_for_edits(work, monkeypatch):
    for number in range(2):
        exif = Image.Exif()
        taken = f"2020:01:02 03:04:0{number}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        photo(0).rotate(number).save(f"{number}.jpg", exif=exif)
    searched = recorded(monkeypatch, pictures, "find_edits")
    relation = pictures.compare_pictures(read_still(Path("0.jpg")), read_still(Path("1.jpg")))
    assert relation == Relation.of([Difference(Aspect.EXPOSURE)]) and not searched


@pytest.mark.parametrize("method", lineage.FILTERS)
def test_an_enlargement_is_known_whichever_filter_made_it(work, method):
    photo(0).save("small.png")
    photo(0).resize((640, 480), method).save("large.jpg", quality=97)
    stills = read_still(Path("large.jpg")), read_still(Path("small.png"))
    assert lineage.of_copies(*stills).reproduced[0]
    assert not pictures.compare_pictures(*stills).holds


RELATIONS = st.lists(
    st.builds(
        Difference,
        st.sampled_from([Aspect.DETAIL, Aspect.FRAMING, Aspect.CONTRAST, Aspect.DATE]),
        st.sampled_from([0, 1]),
    ),
    max_size=2,
).map(Relation.of)


@given(st.lists(RELATIONS, min_size=10, max_size=10))
def test_the_comparisons_that_a_small_group_skips_do_not_change_its_ranking(relations):
    known = dict(zip(combinations(range(5), 2), relations, strict=True))
    known |= {(second, first): found.reversed() for (first, second), found in known.items()}
    whole = {
        place: Record.of([known[place, other] for other in range(5) if other != place])
        for place in range(5)
    }
    records = rank_contents(5, lambda *pair: known[pair], preferred=())
    for place in range(5):
        assert records[place] == whole[place] or whole[0] < records[place] <= whole[place]


def test_a_leader_that_is_the_odd_one_out_among_many_copies_has_rivals():
    def compare(first, second):
        if first and second:
            return Relation.of([Difference(Aspect.RESAVE, int(second < first))])
        return Relation.of([Difference(Aspect.OTHER), Difference(Aspect.DATE, int(not first))])

    records = rank_contents(20, compare, preferred=())
    assert min(records, key=records.get) == 1


def test_progress_is_shown_inside_a_group(work, monkeypatch):
    save_copies(5)
    lib = calib.scan(work)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    lines = []
    compared = []

    def is_halfway_shown():
        return any("groups 0 of 1" in line and line.endswith("original.jpg 50%") for line in lines)

    def compare(*stills):
        deadline = time.monotonic() + 30
        while len(compared) == 2 and not is_halfway_shown() and time.monotonic() < deadline:
            time.sleep(0.01)
        compared.append(pictures.compare_pictures(*stills))
        return compared[-1]

    monkeypatch.setattr(picture_comparer, "compare_pictures", compare)
    with progress.progress_to(lines.append):
        lib.groups(th=10)
    assert is_halfway_shown()


def test_a_crowded_group_does_not_hold_up_the_first_page_of_a_review(work, monkeypatch):
    save_copies(15)
    for quality in (90, 50):
        photo(1, SIZE).save(f"pair{quality}.jpg", quality=quality)
    lib = calib.scan(work)
    monkeypatch.setattr(examination, "_THREADS", 1)
    decoded = recorded(monkeypatch, picture_comparer, "read_still")
    page = lib.review(th=10).page({"filter": "all", "page": 1, "wait": 60})
    assert [len(group["members"]) for group in page["groups"]] == [15, 2]
    assert {path.name for path in decoded[:2]} == {"pair90.jpg", "pair50.jpg"}
