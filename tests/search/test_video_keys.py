"""The search by keys finds just the pairs that the rule proposes, one by one."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calib.core.patches.key_agreement import AS_FRAMED, NOT_PROPOSED, REFRAMED, way_of
from calib.core.patches.keys import ANYWHERE, CLOSING, KEY, OPENING, RADIUS, UNIT
from calib.execution.executor import LOCAL
from calib.search.video import key_search
from calib.search.video.key_search import KeyIndex, candidates


def keys_at(places, *, outline=False, part=ANYWHERE):
    keys = np.zeros(len(places), KEY)
    keys["hash"] = np.random.default_rng(0).integers(0, 2**64, len(places), np.uint64)
    keys["place"] = np.array(places) * UNIT
    keys["axis"] = (0, 0) if outline else (UNIT // 20, 0)
    keys["part"] = part
    return keys


def library(seed, videos=12):
    """Videos that draw their keys from one small stock, with noise on either side of the radius."""
    rng = np.random.default_rng(seed)
    stock = keys_at(rng.random((60, 2)))
    stock["axis"][:6] = 0
    made = []
    for _ in range(videos):
        keys = rng.choice(stock, rng.integers(0, 14))
        keys["hash"] ^= np.packbits(rng.random((keys.size, 64)) < 2.5 / 64, axis=1).view("u8")[:, 0]
        keys["place"] += np.int16(rng.choice([0, 0, UNIT // 10]))
        keys["part"] = rng.choice([ANYWHERE, ANYWHERE, OPENING, CLOSING], keys.size)
        made.append(keys)
    return made


def one_by_one(videos):
    ways = {(a, b): way_of(videos[a], videos[b]) for a, b in combinations(range(len(videos)), 2)}
    return {pair: way for pair, way in ways.items() if way != NOT_PROPOSED}


def searched(videos, new=None):
    pairs, ways = candidates(videos, LOCAL, new)
    assert pairs.tolist() == sorted(pairs.tolist())
    return dict(zip(map(tuple, pairs.tolist()), ways.tolist(), strict=True))


@given(st.integers(0, 10_000))
@settings(max_examples=15)
def test_a_search_an_update_and_a_lookup_propose_what_the_rule_does(seed):
    videos = library(seed)
    expected = one_by_one(videos)
    assert searched(videos) == expected
    new = {2, 7, 11}
    assert searched(videos, np.array(sorted(new))) == {
        pair: way for pair, way in expected.items() if new.intersection(pair)
    }
    found, ways = KeyIndex(videos[:-1]).proposed_with(videos[-1])
    assert dict(zip(found.tolist(), ways.tolist(), strict=True)) == {
        a: way for (a, b), way in expected.items() if b == len(videos) - 1
    }


@pytest.mark.parametrize("limit", ["_MOST_KEYS", "_MOST_MATCHES", "_MATCHES_AT_ONCE"])
def test_a_search_in_parts_finds_the_same(monkeypatch, limit):
    videos = library(1)
    expected = one_by_one(videos)
    assert set(expected.values()) == {AS_FRAMED, REFRAMED}
    monkeypatch.setattr(key_search, limit, 20)
    assert searched(videos) == expected


def test_it_takes_one_outline_within_the_radius():
    outline = keys_at([(0, 0)], outline=True)
    for bits, way in (RADIUS, AS_FRAMED), (RADIUS + 1, NOT_PROPOSED):
        other = outline.copy()
        other["hash"] ^= np.uint64(2**bits - 1)
        assert way_of(outline, other) == way


def test_patches_must_be_two_and_lie_further_apart_than_those_of_a_logo():
    far = keys_at([(0.3, 0.3), (0.7, 0.6)])
    logo = keys_at([(0.45, 0.1), (0.5, 0.12), (0.55, 0.1)])
    assert way_of(far, far) == REFRAMED
    assert way_of(far, far[:1]) == way_of(logo, logo) == NOT_PROPOSED


def test_what_two_videos_both_open_with_proposes_nothing():
    intro = keys_at([(0, 0)], outline=True, part=OPENING)
    assert way_of(intro, intro) == NOT_PROPOSED
    assert way_of(intro, keys_at([(0, 0)], outline=True)) == AS_FRAMED
