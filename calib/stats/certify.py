"""Tests "this setting misses the precision target, for pairs or for files" for every setting.

The chance of ever certifying one that misses it is at most ALPHA, whichever pairs were asked
for and however often the result is read. docs/method.md has the argument.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.search.strata import Strata
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA

# The evidence is averaged over these guesses at the false matches, as shares of those allowed.
# Most are low, since a person's labels can only vouch for a setting that has room to spare.
ALTERNATIVES = np.array([0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75])


# How a two-part rule's part is first divided, from its lowest cutoff up. A similarity estimates the
# chance of a copy, so the best cutoff that a few labels can vouch for is seldom at either end.
_CUTOFF_SHARES = np.array([1, 2, 5, 10, 25, 25, 20, 8, 4])


# Every threshold keeps this much of its part, so that counting alone can still certify it.
_NEVER_TAKEN = 0.05

# With a valley, this part of ALPHA starts at the first threshold that has so much of its matches.
# That one is likely to be clean, and the answers that certify it serve all the looser ones too.
_FIRST_AIM_SHARE, _FIRST_AIM_MATCHES = 0.85, 0.6


class Tests(NamedTuple):
    """Each is about one set of pairs: a setting's matches, or its links."""

    pairs: Numbers
    allowed: Numbers  # false ones that the target permits, less the room that slips need
    lost: Numbers  # left the library unseen; the test takes them to be there, and true
    false: Numbers  # labelled so far, drawn or not
    tested: Numbers  # length of the answered run of lowest-ranked pairs
    tested_false: Numbers
    evidence: Floats  # infinite once enough were answered same to settle it

    def passed(self, level: float | Floats) -> NDArray[np.bool_]:
        return self.evidence * level >= 1


@dataclass(frozen=True, eq=False)
class Certificates:
    """One entry for each of the candidate settings. `links` has those whose pairs have passed."""

    matches: Tests
    links: dict[int, Tests]
    level: Floats  # the part of ALPHA that each of a candidate's two tests has
    certified: NDArray[np.bool_]
    best: int | None  # the certified candidate to recommend


def allowed_false(pairs: Numbers, precision: float) -> Numbers:
    """The false matches that the target permits among so many."""
    return np.floor((1 - precision) * pairs + 1e-9).astype(np.int64)


class Refutation(NamedTuple):
    """Of a setting's `pairs`, more are labelled `false` than the target allows.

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
    links, false_links = sample.along_links(setting).size, sample.count_false_links(setting)
    if false_links > allowed_false(np.array(links), precision):
        return Refutation(links, false_links, of_links=True)
    return None


def certify(
    sample: Sample,
    *,
    precision: float,
    alpha: float = ALPHA,
    among: NDArray[np.bool_] | bool = True,
) -> Certificates:
    """`alpha` is less than ALPHA where a hash and a two-part rule share that.

    The best is chosen from `among` the candidates, which changes no test.
    """
    bottom_k, strata = sample.bottom_k, sample.bottom_k.strata
    covers, same = strata.covers, sample.tally()[1]
    rows = sample.answered()
    rows = rows[np.argsort(bottom_k.rank[rows])]
    matches = _tests(
        covers @ strata.sizes,
        lost=sample.lost[strata.candidates],
        same=covers @ same,
        false=sample.count_false_matches()[strata.candidates],
        in_run=bottom_k.runs(covers, rows, sample.frontier()[1]),
        is_false=sample.verdicts[rows] != Verdict.SAME.value,
        precision=precision,
        slip_rate=sample.slip_rate,
    )

    # The fallback procedure: a setting that passes hands its part of ALPHA to the next one up.
    links = {}
    if strata.grid.by_pixels:
        level = alpha * _cutoff_shares(strata)
    else:
        level = ALPHA * _cut_to(_shares(sample), alpha / ALPHA)
    certified, linked = np.zeros(level.size, np.bool_), sample.most_links[strata.candidates] > 0
    for k in range(level.size):
        if k and certified[k - 1]:
            level[k] += level[k - 1]
        if linked[k] and matches.evidence[k] * level[k] >= 1:
            links[k] = link_test(sample, k, precision=precision)
            certified[k] = links[k].passed(level[k])[0]
    best, at_most = None, matches.pairs - matches.false
    for k in np.flatnonzero(certified & among).tolist():
        # A setting with more matches is better only if it was seen to find other duplicates.
        if best is None or (at_most[k] > at_most[best] and same[covers[k] & ~covers[best]].any()):
            best = k
    return Certificates(matches, links, level, certified, best)


def link_test(sample: Sample, candidate: int, *, precision: float) -> Tests:
    """Of that one candidate's links."""
    setting = sample.bottom_k.strata.candidates[[candidate]]
    size, _, verdicts, run = sample.along_links(int(setting[0]))
    return _tests(
        np.array([size]),
        lost=sample.lost[setting],
        same=np.array([np.count_nonzero(verdicts == Verdict.SAME.value)]),
        false=np.array([sample.count_false_links(int(setting[0]))]),
        in_run=np.ones((1, run), np.bool_),
        is_false=verdicts[:run] != Verdict.SAME.value,
        precision=precision,
        slip_rate=sample.slip_rate,
    )


def _tests(
    pairs: Numbers,
    *,
    lost: Numbers,
    same: Numbers,
    false: Numbers,
    in_run: NDArray[np.bool_],
    is_false: NDArray[np.bool_],
    precision: float,
    slip_rate: float,
) -> Tests:
    allowed = allowed_false(pairs, precision)
    # Whoever slips to "different" also slips to "same", at the first look or at the second. So
    # some of the false pairs that would break the target pass for true.
    hidden = 2 * slip_rate * (allowed + 1)
    allowed = (allowed - (hidden + 1.5 * np.sqrt(hidden) + 0.5).astype(np.int64)).clip(0)
    proven = same >= pairs - allowed
    evidence, live = np.where(proven, np.inf, 0), ~proven & (false <= allowed)
    evidence[live] = _peak_evidence(in_run[live], is_false, (pairs + lost)[live], allowed[live])
    tested, tested_false = in_run.sum(axis=1), (in_run & is_false).sum(axis=1)
    return Tests(pairs, allowed, lost, false, tested, tested_false, evidence)


def flattest(strata: Strata) -> int | None:
    """The candidate that adds the fewest matches for those below it, if that is under half."""
    flatness = _flatness(strata.pairs[strata.candidates])
    return int(flatness.argmax()) if flatness.max(initial=0) > 1 else None


def first_aim(sample: Sample) -> int | None:
    """The candidate that the histogram alone makes most promising. Only a plain `th` has one."""
    strata = sample.bottom_k.strata
    pairs, valley = strata.pairs[strata.candidates], flattest(strata)
    if valley is None or strata.grid.cutoffs or not sample.aimed:
        return None
    return int(pairs.searchsorted(_FIRST_AIM_MATCHES * pairs[valley]))


def _flatness(pairs: Numbers) -> Floats:
    added = np.diff(pairs, prepend=0)
    return np.asarray((pairs - added) / np.maximum(added, 1))


def _shares(sample: Sample) -> Floats:
    """How ALPHA is first divided: most goes where the histogram is flat, as between its humps."""
    strata = sample.bottom_k.strata
    pairs = strata.pairs[strata.candidates]
    weights = np.clip(_flatness(pairs), 0.25, 4)
    if (valley := flattest(strata)) is not None:
        # Short of the flattest step a certificate finds less, and past it false matches set in.
        weights *= np.where(pairs > pairs[valley], 0.25, np.maximum(pairs / pairs[valley], 0.25))
    shares: Floats = weights / weights.sum()
    if (first := first_aim(sample)) is not None:
        shares *= 1 - _FIRST_AIM_SHARE
        shares[first] += _FIRST_AIM_SHARE
    return shares


def _cut_to(shares: Floats, total: float) -> Floats:
    """What must go is taken from the loosest thresholds, which are the least likely to pass."""
    kept = np.minimum(((1 - _NEVER_TAKEN) * shares).cumsum(), total - _NEVER_TAKEN)
    return shares if total == 1 else _NEVER_TAKEN * shares + np.diff(kept, prepend=0)


def _cutoff_shares(strata: Strata) -> Floats:
    """Each cutoff's part goes to the last candidate that matches no more than it does."""
    at_cutoffs = strata.pairs.reshape(strata.grid.shape)[:, -1]
    pairs = strata.pairs[strata.candidates]
    places = (pairs.searchsorted(at_cutoffs, side="right") - 1).clip(0)
    weights = np.bincount(places, _CUTOFF_SHARES, pairs.size)[: pairs.size] + 1e-6
    return np.asarray(weights / weights.sum())


def _peak_evidence(
    in_run: NDArray[np.bool_],
    is_false: NDArray[np.bool_],
    pairs: Numbers,
    allowed: Numbers,
) -> Floats:
    """The highest likelihood ratio along each run, against one false match too many."""
    false, true = in_run & is_false, in_run & ~is_false
    false_before, true_before = false.cumsum(axis=1) - false, true.cumsum(axis=1) - true
    null = (allowed + 1)[:, None]
    guess = np.floor(ALTERNATIVES[:, None, None] * allowed[:, None])
    # Drawn without replacement, an answer's chance is in proportion to how many like it are left.
    left_if_null = np.where(is_false, null - false_before, pairs[:, None] - null - true_before)
    surplus = np.where(is_false, guess - null, null - guess)
    ratio = np.where(in_run, np.maximum(1 + surplus / np.maximum(left_if_null, 1), 0), 1)
    with np.errstate(divide="ignore"):
        log_ratio = np.log(ratio).cumsum(axis=2)
    peak: Floats = np.exp(np.minimum(log_ratio, 50)).mean(axis=0).max(axis=1, initial=1)
    return peak
