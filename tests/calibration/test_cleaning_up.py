"""Someone who has seen a sample may change the library because of it."""

import numpy as np
import pytest

import calib
from benchmarks.ordinary_use import big_group, cleaning_up, near_pairs
from benchmarks.ordinary_use import same as same_group
from calib.collection import samples
from tests.guarantee import holds
from tests.making import hash_rows, hash_table, picture, press, same, shown, with_files

pytestmark = pytest.mark.slow

ROWS = hash_rows({0: (300, 3), 4: (300, 3), 14: (0, 200)})
ENDED = "no longer speaks"


def imported(work, rows, **options):
    return calib.from_hashes(hash_table(work / "hashes.csv", rows), **options)


def without(names, rows=ROWS):
    return [row for row in rows if row[0] not in set(names)]


@pytest.fixture
def certified(work):
    lib = imported(work, ROWS)
    lib.label(oracle=same, budget=1000)
    assert lib.tune().certified
    return lib


def unseen_pairs(lib):
    pairs, labels = lib.pairs(th=4), lib.labels()
    return pairs[~pairs.a.isin([*labels.a, *labels.b])]


def wrong_after_cleaning_up(seed):
    return any(state.wrong for state in cleaning_up(seed))


def test_three_clean_ups_give_no_wrong_certificate():
    assert holds(wrong_after_cleaning_up, runs=10)


def test_that_simulation_catches_ranks_that_outlive_a_clean_up(monkeypatch):
    def always(self):
        return None if self.stored.seed is None else self._record_anew()

    monkeypatch.setattr(samples.Samples, "_record_now", always)
    monkeypatch.setattr(samples.Samples, "_keeps_false_links", lambda self, sample: True)
    assert sum(map(wrong_after_cleaning_up, range(3))) >= 2


def test_a_big_group_does_not_hide_the_bursts_beside_it():
    for [outcome] in map(big_group, range(10)):
        assert outcome.th is None and outcome.pairs > 0.98 and outcome.files < 0.95
    assert all(state.th is not None and not state.wrong for state in big_group(0, close=0))


def test_the_verdict_blames_the_files_when_only_they_miss(work):
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(100)]
    lib = imported(work, crowd + hash_rows({0: (0, 25)}))
    lib.label(oracle=same, budget=400)
    tuning = lib.tune()
    row = tuning.curve.iloc[0]
    assert tuning.th is None and "copies of their representative" in tuning.advice
    assert row.files_grouped == 124 and row.precision > 0.95
    assert row.file_precision_low <= 99 / 124 <= row.file_precision_high < 0.95


@pytest.mark.parametrize("hash_only", [False, True])
def test_the_files_that_are_certified_are_those_that_groups_lists(media, hash_only):
    for n in range(3):
        picture(0).resize((100 + n, 70)).save(media / f"0.{n}.jpg")
    lib = calib.scan(media)
    lib.label(oracle=lambda a, b: True, hash_only=hash_only)
    for row in lib.tune().curve.itertuples():
        groups = lib.groups(th=row.th, cutoff=None if hash_only else row.cutoff, kind="image")
        assert row.files_grouped == (~groups.suggested).sum()


@pytest.mark.parametrize("label", ["same", "different"])
def test_deleting_a_file_of_the_sample_ends_it_and_its_answers_are_reused(certified, work, label):
    labels = certified.labels()
    lib = imported(work, without([labels[labels.label == label].b.iloc[0]]))
    tuning = lib.tune()
    assert not tuning.certified and ENDED in tuning.advice
    again = lib.label(oracle=same, budget=1000)
    assert lib.tune().certified and again.labels > again.asked > again.labels / 2
    assert again.labels <= len(lib.labels()) <= len(labels) - 1 + again.asked


def test_a_new_hash_for_a_file_ends_it(certified, work):
    name = certified.labels().b.iloc[0]
    lib = imported(work, [*without([name]), (name, "0123456789abcdef")])
    assert ENDED in lib.tune().advice


def test_a_pair_that_was_only_looked_at_counts_as_seen(work):
    lib = imported(work, with_files(work, ROWS))
    lib.label(oracle=same, budget=1000)
    widget = lib.label(keep_going=True)
    widget.seen(widget.state()["turn"])
    assert ENDED in imported(work, without(shown(widget)[:1])).tune().advice


def test_a_pair_whose_answer_was_undone_counts_as_seen(work):
    lib = imported(work, with_files(work, ROWS))
    lib.label(oracle=same, budget=1000)
    widget = lib.label(keep_going=True)
    pair = shown(widget)
    press(widget, "different")
    press(widget, "undo")
    assert ENDED in imported(work, without(pair[:1])).tune().advice


def test_a_few_other_files_may_go_but_not_many(certified, work):
    others = unseen_pairs(certified).b
    lib = imported(work, without(others[:3]))
    assert lib.label(oracle=same).asked < 10 and lib.tune().certified
    assert ENDED in imported(work, without(others[:200])).tune().advice


def test_many_small_losses_add_up(certified, work):
    others, ended = unseen_pairs(certified).b, []
    for gone in range(10, 101, 10):
        lib = imported(work, without(others[:gone]))
        if ENDED in lib.tune().advice:
            ended.append(gone)
            break
        lib.label(oracle=same)
    assert ended and ended[0] > 10


def test_a_better_copy_that_takes_a_false_link_away_ends_it(work):
    rows = hash_rows({0: (400, 8), 14: (0, 200)})
    lib = imported(work, rows)
    lib.label(oracle=same, budget=300, keep_going=True)
    a = lib.labels().query("label == 'different' and distance == 0").a.iloc[0]
    # The shortest path leads, so both files now link to this one.
    assert ENDED in imported(work, [*rows, ("z", dict(rows)[a])]).tune().advice


def test_moving_files_changes_nothing(media):
    calib.scan(media).label(oracle=same)
    before = calib.open().tune().summary
    (media / "small").rename(media / "moved")
    lib = calib.scan(media)
    assert lib.tune().summary == before and lib.label(oracle=same).asked == 0


def test_a_library_that_is_labelled_throughout_needs_no_new_answer(media):
    calib.scan(media).label(oracle=same)
    (media / "small/0.jpg").unlink()
    tuning = calib.scan(media).tune()
    assert tuning.exact and tuning.curve.pairs[tuning.th] == 3


def test_a_new_store_of_the_cleaned_library_does_not_inherit_the_clean_sample(work):
    hashes = near_pairs(np.random.default_rng(0))
    rows = [(name, f"{value:016x}") for name, value in hashes.items()]
    first = imported(work, rows)
    first.label(oracle=same_group, budget=60)
    false = first.labels().query("label == 'different'").b
    second = imported(work, without(false, rows), store=work / "second.sqlite")
    second.label(oracle=same_group, budget=60)
    assert len(false) and len({*first.labels().a} & {*second.labels().a}) < 10


def test_what_was_seen_while_comparing_recipes_counts_too(media):
    lib = calib.scan(media)
    lib.recipes(["dhash"], oracle=same)
    before = samples.Samples(lib._current.now().one("image")).open().ranks
    (media / lib.labels().b[0]).unlink()
    lib = calib.scan(media)
    after = samples.Samples(lib._current.now().one("image")).open().ranks
    assert not before.renewed and after.renewed
