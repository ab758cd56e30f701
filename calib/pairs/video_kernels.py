"""Compiled loops over the frames of pairs of videos."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints.reels import STILL
from calib.pairs.kernels import Words, compiled, measure, ones

# Two frames move alike within this many of the motion hash's 256 bits: a correlation of 0.8.
LIKE_MOTION = 52
VOTERS = 7
UNMATCHED = 0xFFFF


class Frames(NamedTuple):
    """The frames of all videos, end to end. Video v has rows `starts[v]:starts[v + 1]`.

    `motion` and `activity` are empty for recipes without the motion check.
    """

    bits: int
    starts: NDArray[np.int64]
    hashes: Words  # [frame, word]
    motion: Words  # [frame, phase, word]
    activity: NDArray[np.uint8]


@compiled
def _apart(hashes: Words, i: int, j: int) -> int:
    distance = 0
    for w in range(hashes.shape[1]):
        distance += ones(hashes[i, w] ^ hashes[j, w])
    return distance


@compiled
def motion_apart(motion: Words, i: int, j: int) -> int:
    """Frame j has a second phase, so that a trim can put frame i anywhere between two of its."""
    on_time = later = 0
    for w in range(motion.shape[2]):
        on_time += ones(motion[i, 0, w] ^ motion[j, 0, w])
        later += ones(motion[i, 0, w] ^ motion[j, 1, w])
    return min(on_time, later)


@compiled
def nearest(frames: Frames, a: int, b: int, th: int) -> NDArray[np.uint16]:
    """From each frame of video a to the closest of video b; over `th` if it moves otherwise."""
    bits, starts, hashes, motion, activity = frames
    first, size = starts[a], starts[a + 1] - starts[a]
    distances = np.empty(size, np.uint16)
    ours = hashes[first : first + size]
    theirs = hashes[starts[b] : starts[b + 1]].T.copy()
    apart = np.empty(theirs.shape[1], np.uint16)
    for k in range(size):
        measure(ours[k], theirs, 0, apart)
        least = apart[0]
        for j in range(apart.size):
            least = min(least, apart[j])
        distances[k] = least
    if not activity.size or distances.min() > th:
        return distances
    quiet, agrees = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    resembling = 3 * bits // 8
    for k in range(size):
        if distances[k] > resembling:
            continue
        i = first + k
        measure(ours[k], theirs, 0, apart)
        for j in range(starts[b], starts[b + 1]):
            if apart[j - starts[b]] <= resembling:
                # The slack keeps a frame on the verge of stillness from disagreeing with its copy.
                quiet[k] = activity[i] < STILL and activity[j] < 2 * STILL
                agrees[k] = agrees[k] or motion_apart(motion, i, j) <= LIKE_MOTION
                if quiet[k] or (agrees[k] and activity[i] >= STILL):
                    break
    voters = np.flatnonzero(~quiet)
    for k in range(size):
        if distances[k] <= th and _outvoted(ours, k, voters, agrees, bits // 4):
            distances[k] = UNMATCHED
    return distances


@compiled
def _outvoted(
    hashes: Words, frame: int, voters: NDArray[np.int64], agrees: NDArray[np.bool_], scene: int
) -> bool:
    """Whether most of the voters nearest in time disagree, among those that show the same scene.

    So a pause follows the action around it, and one odd frame at a cut changes nothing.
    """
    after = int(np.searchsorted(voters, frame))
    before, votes, ayes = after - 1, 0, 0
    while votes < VOTERS and (before >= 0 or after < voters.size):
        if after == voters.size or (
            before >= 0 and frame - voters[before] <= voters[after] - frame
        ):
            voter, before = voters[before], before - 1
        else:
            voter, after = voters[after], after + 1
        if _apart(hashes, frame, voter) <= scene:
            votes += 1
            ayes += agrees[voter]
    return 2 * ayes < votes


@compiled
def shares(frames: Frames, pairs: NDArray[np.int32], ths: NDArray[np.int64]) -> NDArray[np.float64]:
    """`[pair, 0, t]` is the share of its first video found in its second at `ths[t]`; 1 is back."""
    found = np.empty((pairs.shape[0], 2, ths.size))
    for p in range(pairs.shape[0]):
        for way in range(2):
            distances = nearest(frames, pairs[p, way], pairs[p, 1 - way], ths[-1])
            for t in range(ths.size):
                found[p, way, t] = np.count_nonzero(distances <= ths[t]) / distances.size
    return found
