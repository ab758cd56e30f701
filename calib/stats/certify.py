"""Tests "this setting misses the precision target, for pairs or for files" for every setting.

The chance of ever certifying one that misses it is at most ALPHA, whichever pairs were asked
for and however often the result is read. docs/method.md has the argument.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.settings import Setting
from calib.search.strata import Strata
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA

# The evidence is averaged over these guesses at the false matches, as shares of those allowed.
# Most are low, since a person's labels can only vouch for a setting that has room to spare.
_ALTERNATIVES = np.array([0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75])
# A fixed sequence begins with cutoffs that have next to no false match, so 0 counts four times.
_CLEAN_ALTERNATIVES = np.append(np.zeros(3), _ALTERNATIVES)

# This part of ALPHA starts at the first aim: the first candidate that has so much of the valley's
# matches. That one is likely to be clean, and the answers that certify it serve the looser ones.
_FIRST_AIM_SHARE = 0.85
_FIRST_AIM_MATCHES = 0.6
# A similarity estimates the chance of a copy, so false matches set in at about this cutoff.
_VALLEY_CUTOFF = 0.7
# A verified rule's cutoffs are tested in a fixed sequence from the first aim. In case that one
# fails, the stricter ones share this much, and every looser one has enough to pass by counting.
_FALLBACK_SHARE = 0.1
_COUNTING_SHARE = 1e-6
# A top-up that misses its target has two ways to a lower bound, which share ALPHA.
_SHORT_OF_TARGET_LEVEL = ALPHA / 2
# Every step of a labelling asks for what no label affects, so that is kept for so many strata.
_RECENT_STRATA = 4


class Tests(NamedTuple):
    """The state of some tests. Each is about one set of pairs: a setting's matches or links."""

    pairs: Numbers
    allowed: Numbers  # false ones that the target permits, less the room that slips need
    lost: Numbers  # left the library unseen; the test takes them to be there, and true
    false: Numbers  # labelled so far, drawn or not
    tested: Numbers  # length of the answered run of lowest-ranked pairs
    tested_false: Numbers
    evidence: Floats  # infinite once enough were answered same to settle it
    alternatives: Floats  # the guesses that the evidence is averaged over

    def passed(self, level: float | Floats) -> Mask:
        """Whether each test has passed, if it may be wrong with the chance `level`."""
        return self.evidence * level >= 1

    def only(self, kept: Mask) -> "Tests":
        """The tests that are marked."""
        *by_test, alternatives = self
        return Tests._make([*(column[kept] for column in by_test), alternatives])


@dataclass(frozen=True, eq=False)
class Certificates:
    """Where the tests of all the candidate settings stand.

    `links` has the test of each candidate whose matches have passed theirs.
    """

    matches: Tests
    links: dict[int, Tests]
    level: Floats  # the part of ALPHA that each of a candidate's two tests has
    certified: Mask
    best: int | None  # the certified candidate to recommend


def allowed_false(pairs: Numbers, precision: float) -> Numbers:
    """The false matches that the target permits among so many."""
    return np.floor((1 - precision) * pairs + 1e-9).astype(np.int64)


class Refutation(NamedTuple):
    """A count that rules a setting out: more of its `pairs` are `false` than the target allows.

    They are its links if `of_links`, and else its matches.
    """

    pairs: int
    false: int
    of_links: bool


def refute_by_count(sample: Sample, setting: int, *, precision: float) -> Refutation | None:
    """What rules a setting out for certain, if anything does."""
    matches = sample.bottom_k.strata.pairs[setting]
    false_matches = int(sample.count_false_matches()[setting])
    if false_matches > allowed_false(matches, precision):
        return Refutation(int(matches), false_matches, of_links=False)
    if not (false_matches and sample.most_links[setting]):
        return None
    links = sample.along_links(setting).size
    false_links = sample.count_false_links(setting)
    if false_links > allowed_false(np.array(links), precision):
        return Refutation(links, false_links, of_links=True)
    return None


def certify(sample: Sample, *, precision: float, among: Mask | bool = True) -> Certificates:
    """Tests every candidate. The best is chosen from `among` them, which changes no test."""
    bottom_k = sample.bottom_k
    strata = bottom_k.strata
    covers = strata.covers
    same = sample.tally().same
    rows = sample.answered()
    rows = rows[np.argsort(bottom_k.rank[rows])]
    matches = _tests(
        covers @ strata.sizes,
        lost=sample.lost[strata.candidates],
        same=covers @ same,
        false=sample.count_false_matches()[strata.candidates],
        in_run=bottom_k.runs(covers, rows, sample.frontier().ranks),
        is_false=sample.verdicts[rows] != Verdict.SAME.value,
        precision=precision,
        slip_rate=sample.slip_rate,
        by_pixels=strata.grid.by_pixels,
    )

    # The fallback procedure: a setting that passes hands its part of ALPHA to the next one up.
    level = ALPHA * shares_of_alpha(strata)
    certified = np.zeros(level.size, np.bool_)
    can_be_grouped = sample.most_links[strata.candidates] > 0
    links = {}
    for candidate in range(level.size):
        if candidate and certified[candidate - 1]:
            level[candidate] += level[candidate - 1]
        if can_be_grouped[candidate] and matches.evidence[candidate] * level[candidate] >= 1:
            links[candidate] = link_test(sample, candidate, precision=precision)
            [certified[candidate]] = links[candidate].passed(level[candidate])
    best = _best(np.flatnonzero(certified & among), matches, covers, same=same)
    return Certificates(matches, links, level=level, certified=certified, best=best)


def _best(certified: Numbers, matches: Tests, covers: Mask, *, same: Numbers) -> int | None:
    """The loosest candidate, passing over those that were not seen to find other duplicates."""
    best = None
    most_duplicates = matches.pairs - matches.false
    for candidate in certified.tolist():
        if best is None or (
            most_duplicates[candidate] > most_duplicates[best]
            and same[covers[candidate] & ~covers[best]].any()
        ):
            best = candidate
    return best


def link_test(sample: Sample, candidate: int, *, precision: float) -> Tests:
    """Tests the links of one candidate."""
    strata = sample.bottom_k.strata
    setting = int(strata.candidates[candidate])
    links = sample.along_links(setting)
    return _test_of_run(
        links.verdicts[: links.run].tobytes(),
        pairs=links.size,
        lost=int(sample.lost[setting]),
        same=int(np.count_nonzero(links.verdicts == Verdict.SAME.value)),
        false=sample.count_false_links(setting),
        precision=precision,
        slip_rate=sample.slip_rate,
        by_pixels=strata.grid.by_pixels,
    )


@lru_cache(maxsize=256)  # an answer leaves the links of most candidates as they were
def _test_of_run(
    verdicts: bytes,
    *,
    pairs: int,
    lost: int,
    same: int,
    false: int,
    precision: float,
    slip_rate: float,
    by_pixels: bool,
) -> Tests:
    """Tests one set of pairs, whose lowest-ranked ones have these `verdicts`, one to a byte."""
    return _tests(
        np.array([pairs]),
        lost=np.array([lost]),
        same=np.array([same]),
        false=np.array([false]),
        in_run=np.ones((1, len(verdicts)), np.bool_),
        is_false=np.frombuffer(verdicts, np.int8) != Verdict.SAME.value,
        precision=precision,
        slip_rate=slip_rate,
        by_pixels=by_pixels,
    )


def _tests(
    pairs: Numbers,
    *,
    lost: Numbers,
    same: Numbers,
    false: Numbers,
    in_run: Mask,
    is_false: Mask,
    precision: float,
    slip_rate: float,
    by_pixels: bool,
) -> Tests:
    """Tests some sets of pairs. `in_run[set, answer]` picks each one's answers, in rank order."""
    allowed = _less_room_for_slips(allowed_false(pairs, precision), slip_rate)
    proven = same >= pairs - allowed
    evidence = np.where(proven, np.inf, 0)
    unsettled = ~proven & (false <= allowed)
    alternatives = _CLEAN_ALTERNATIVES if by_pixels else _ALTERNATIVES
    evidence[unsettled] = _peak_evidence(
        in_run[unsettled],
        is_false,
        (pairs + lost)[unsettled],
        allowed=allowed[unsettled],
        alternatives=alternatives,
    )
    return Tests(
        pairs=pairs,
        allowed=allowed,
        lost=lost,
        false=false,
        tested=in_run.sum(axis=1),
        tested_false=(in_run & is_false).sum(axis=1),
        evidence=evidence,
        alternatives=alternatives,
    )


def false_pairs_bound(
    is_false: Mask, *, pairs: int, precision: float, by_pixels: bool, slip_rate: float
) -> int:
    """An upper bound on the false ones among so many `pairs`.

    It is no fewer than the `precision` allows. `is_false` has the answers in rank order, and
    `by_pixels` says that they are a verified rule's.
    """
    fewest = allowed_false(np.array([pairs]), precision)
    # Every test has the same guesses, so one that passes does so with more false pairs allowed too.
    shares = _CLEAN_ALTERNATIVES if by_pixels else _ALTERNATIVES
    guesses = np.floor(shares * _less_room_for_slips(fewest, slip_rate))
    whole_run = np.ones((1, is_false.size), np.bool_)

    def passes(false: int, level: float = _SHORT_OF_TARGET_LEVEL) -> bool:
        allowed = _less_room_for_slips(np.array([false]), slip_rate)
        alternatives = (guesses + 0.5) / max(allowed[0], 1)
        [evidence] = _peak_evidence(
            whole_run, is_false, np.array([pairs]), allowed=allowed, alternatives=alternatives
        )
        return bool(evidence * level >= 1 and is_false.sum() <= false)

    least = int(fewest[0])
    if passes(least, ALPHA):
        return least
    return bisect_left(range(pairs), True, lo=least, key=passes)


def _less_room_for_slips(allowed: Numbers, slip_rate: float) -> Numbers:
    # Whoever slips to "different" also slips to "same", at the first look or at the second. So
    # some of the false pairs that would break the target pass for true.
    hidden = 2 * slip_rate * (allowed + 1)
    return np.asarray((allowed - (hidden + 1.5 * np.sqrt(hidden) + 0.5).astype(np.int64)).clip(0))


@lru_cache(_RECENT_STRATA)
def valley(strata: Strata) -> int | None:
    """The last candidate before false matches are expected to set in. No label affects it.

    For a verified rule that is a fixed cutoff. Otherwise it is the candidate that adds the fewest
    matches for those below it, if that is under half.
    """
    pairs = strata.pairs[strata.candidates]
    grid = strata.grid
    if grid.by_pixels:
        at_cutoff = strata.pairs[grid.settings.index(Setting(grid.radius, _VALLEY_CUTOFF))]
        return max(int(pairs.searchsorted(at_cutoff, side="right")) - 1, 0) if pairs.size else None
    flatness = _flatness(pairs)
    return int(flatness.argmax()) if flatness.max(initial=0) > 1 else None


@lru_cache(_RECENT_STRATA)
def first_aim(strata: Strata) -> int | None:
    """The candidate that is most promising before any label. Only nested settings have one."""
    last_clean = valley(strata)
    if last_clean is None or not strata.grid.is_nested:
        return None
    pairs = strata.pairs[strata.candidates]
    return int(pairs.searchsorted(_FIRST_AIM_MATCHES * pairs[last_clean]))


@lru_cache(_RECENT_STRATA)
def shares_of_alpha(strata: Strata) -> Floats:
    """How ALPHA is divided among the candidates before any label. The shares sum to 1."""
    first = first_aim(strata)
    if strata.grid.by_pixels and first is not None:
        shares = np.full(strata.candidates.size, _COUNTING_SHARE)
        shares[:first] = _FALLBACK_SHARE / max(first, 1)
        shares[first] = 1 - np.delete(shares, first).sum()
        return shares
    # Most goes where the histogram is flat, as between its humps.
    pairs = strata.pairs[strata.candidates]
    weights = np.clip(_flatness(pairs), 0.25, 4)
    if (last_clean := valley(strata)) is not None:
        # Short of the valley a certificate finds less, and past it false matches set in.
        found = pairs / pairs[last_clean]
        weights *= np.where(found > 1, 0.25, np.maximum(found, 0.25))
    shares = weights / weights.sum()
    if first is not None:
        shares *= 1 - _FIRST_AIM_SHARE
        shares[first] += _FIRST_AIM_SHARE
    return np.asarray(shares)


def _flatness(pairs: Numbers) -> Floats:
    """For each candidate, the matches below it for each one that it adds."""
    added = np.diff(pairs, prepend=0)
    return np.asarray((pairs - added) / np.maximum(added, 1))


def _peak_evidence(
    in_run: Mask,
    is_false: Mask,
    pairs: Numbers,
    *,
    allowed: Numbers,
    alternatives: Floats,
) -> Floats:
    """The highest likelihood ratio along each run, against one false match too many."""
    if not in_run.size:
        return np.ones(len(in_run))
    false = in_run & is_false
    true = in_run & ~is_false
    false_before = false.cumsum(axis=1) - false
    true_before = true.cumsum(axis=1) - true
    # The false matches in all, under the null hypothesis and under each alternative.
    null = (allowed + 1)[:, None]
    guess = np.floor(alternatives[:, None, None] * allowed[:, None])
    # Drawn without replacement, an answer's chance is in proportion to how many like it are left.
    left_if_null = np.where(is_false, null - false_before, pairs[:, None] - null - true_before)
    # An alternative leaves `null - guess` more true pairs, and as many fewer false ones.
    direction = np.where(is_false, -1.0, 1.0)
    divisor = np.where(in_run, direction * np.maximum(left_if_null, 1), np.inf)
    ratio = np.maximum(1 + (null - guess) / divisor, 0)
    with np.errstate(divide="ignore"):
        log_ratio = np.log(ratio).cumsum(axis=2)
    # Every true answer raises the ratio, so it peaks before a false one or at the end.
    at_peaks = log_ratio[..., np.append(is_false[1:], True)]
    peak: Floats = np.exp(np.minimum(at_peaks, 50)).mean(axis=0).max(axis=1, initial=1)
    return peak
