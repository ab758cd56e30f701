"""Kernels that loop over the frames of pairs of videos."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers, Words
from calib.core.kernels import compiled_as, kernel, measure, ones
from calib.core.metrics.videos import MOTION_BITS, STILL

# Two frames move alike within this many of the motion hash's 256 bits: a correlation of 0.8.
LIKE_MOTION = 52
# Each tempo is one more chance for two takes to move alike, so there they must come closer.
LIKE_RETIMED = 44
# So many frames around a frame vote on whether the two videos move alike there.
VOTERS = 7
UNMATCHED = 0xFFFF
_UNASKED, _NO, _YES, _ABSTAINS = range(4)


class FrameArrays(NamedTuple):
    """The frames of all videos, end to end. Video v has rows `starts[v]:starts[v + 1]`.

    `motion` and `activity` are empty for recipes without the motion check. From `first_retimed`
    on, the videos are the same ones at other tempos, and may have no frames.
    """

    bits: int
    starts: Numbers
    hashes: Words  # [frame, word]
    motion: Words  # [frame, phase, word]
    activity: NDArray[np.uint8]
    first_retimed: int


def _apart(hashes: Words, i: int, j: int) -> int:
    distance = 0
    for w in range(hashes.shape[1]):
        distance += ones(hashes[i, w] ^ hashes[j, w])
    return distance


def motion_apart(motion: Words, i: int, j: int) -> int:
    """Count the bits in which the motion of two frames differs, in the closer phase of frame j.

    It has a second phase because a trim can put frame i anywhere between two of its video's.
    """
    on_time = later = 0
    for w in range(MOTION_BITS // 64):
        on_time += ones(motion[i, 0, w] ^ motion[j, 0, w])
        later += ones(motion[i, 0, w] ^ motion[j, 1, w])
    return min(on_time, later)


def _microseconds(frames: FrameArrays, pairs: NDArray[Any]) -> float:
    """About how long Python takes to look up the frames of one video of each pair in the other."""
    first, second = (frames.starts[pairs + 1] - frames.starts[pairs]).T
    return float(np.sum(first * (20 + second / 4)))


def _least_in_a_loop(values: NDArray[Any]) -> Any:
    """Unlike numba's own `min`, this vectorises."""
    least = values[0]
    for k in range(values.size):
        least = min(least, values[k])
    return least


@compiled_as(_least_in_a_loop)
def _least(values: NDArray[Any]) -> Any:
    return values.min()


class _Poll(NamedTuple):
    """Video a's `votes` on whether it moves like video b, each taken when it is first needed."""

    a: int
    b: int
    votes: NDArray[np.uint8]
    theirs: Words  # the hashes of video b
    apart: NDArray[np.uint16]  # room for the distances to `theirs`


def _poll(frames: FrameArrays, a: int, b: int) -> _Poll:
    starts = frames.starts
    votes = np.zeros(starts[a + 1] - starts[a], np.uint8)
    theirs = frames.hashes[starts[b] : starts[b + 1]].T.copy()
    return _Poll(a, b, votes=votes, theirs=theirs, apart=np.empty(theirs.shape[1], np.uint16))


@kernel(lambda frames, a, b, **_: _microseconds(frames, np.array([[a, b]])))
def nearest(frames: FrameArrays, a: int, b: int, th: int) -> NDArray[np.uint16]:
    """Return the distance from each frame of video a to the closest of b, or UNMATCHED."""
    poll = _poll(frames, a, b)
    first = frames.starts[a]
    apart = poll.apart
    distances = np.full(poll.votes.size, UNMATCHED, np.uint16)
    for k in range(distances.size):
        measure(frames.hashes[first + k], poll.theirs, 0, apart)
        least = _least(apart)
        if least <= th and not _outvoted(frames, poll, k):
            distances[k] = least
    return distances


def reaches_cutoff(
    frames: FrameArrays, a: int, b: int, near: NDArray[np.bool_], cutoff: float
) -> bool:
    """Whether the frames of video a that are `near` one of b reach `cutoff`, motion and all."""
    poll = _poll(frames, a, b)
    found = 0
    possible = near.sum()
    for k in range(near.size):
        if not found / near.size < cutoff <= possible / near.size:
            break
        if near[k] and _outvoted(frames, poll, k):
            possible -= 1
        else:
            found += near[k]
    return bool(found / near.size >= cutoff)


def _outvoted(frames: FrameArrays, poll: _Poll, frame: int) -> bool:
    """Whether most of the voters nearest in time disagree, among those that show the same scene.

    So a pause follows the action around it, and one odd frame at a cut changes nothing.
    """
    bits, starts, hashes, _, activity, first_retimed = frames
    a, b, votes, theirs, apart = poll
    if not activity.size or _least(votes) == _ABSTAINS:
        return False
    first = starts[a]
    ayes = noes = 0
    like = LIKE_MOTION if max(a, b) < first_retimed else LIKE_RETIMED
    for step in range(2 * max(frame + 1, votes.size - frame)):
        # It goes outward from the frame, to either side by turns.
        k = frame - (step + 1) // 2 if step % 2 else frame + step // 2
        if k < 0 or k >= votes.size or votes[k] == _ABSTAINS:
            continue
        if _apart(hashes, first + frame, first + k) <= bits // 4:
            if votes[k] == _UNASKED:
                measure(hashes[first + k], theirs, 0, apart)
                votes[k] = _vote(frames, first + k, b, apart=apart, like=like)
            ayes += votes[k] == _YES
            noes += votes[k] == _NO
            if 2 * max(ayes, noes) > VOTERS:
                break
    return noes > ayes


def _vote(frames: FrameArrays, i: int, b: int, apart: NDArray[np.uint16], like: int) -> int:
    """Whether frame i moves like a frame of video b that resembles it, given how far `apart`."""
    bits, starts, _, motion, activity, _ = frames
    vote = _NO
    still = activity[i] < STILL
    for k in range(apart.size):
        if apart[k] <= 3 * bits // 8:
            j = starts[b] + k
            # The slack keeps a frame on the verge of stillness from disagreeing with its copy.
            if still and activity[j] < 2 * STILL:
                return _ABSTAINS
            if vote == _NO and motion_apart(motion, i, j) <= like:
                vote = _YES
                if not still:
                    break
    return vote


@kernel(lambda frames, pairs, **_: 2 * _microseconds(frames, pairs))
def shares(frames: FrameArrays, pairs: NDArray[np.int32], ths: Numbers) -> Floats:
    """Give the share of each video that is found in the other, as `[pair, side, t]` at `ths[t]`."""
    found = np.zeros((pairs.shape[0], 2, ths.size))
    starts = frames.starts
    for p in range(pairs.shape[0]):
        a, b = pairs[p]
        if starts[a] == starts[a + 1] or starts[b] == starts[b + 1]:
            continue
        for way in range(2):
            distances = nearest(frames, pairs[p, way], pairs[p, 1 - way], th=ths[-1])
            for t in range(ths.size):
                found[p, way, t] = np.count_nonzero(distances <= ths[t]) / distances.size
    return found
