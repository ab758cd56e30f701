"""Compiled loops over the frames of pairs of videos."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints.reels import STILL
from calib.pairs.kernels import Words, compiled, popcount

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


class Runs(NamedTuple):
    """Runs of consecutive frames, whose hashes all equal `first` in the bits set in `steady`."""

    video: NDArray[np.int64]
    length: NDArray[np.int64]
    first: Words  # [word, run]
    steady: Words


@compiled
def _apart(hashes: Words, i: int, j: int) -> int:
    distance = 0
    for w in range(hashes.shape[1]):
        distance += int(np.int64(popcount(hashes[i, w] ^ hashes[j, w])))
    return distance


@compiled
def motion_apart(motion: Words, i: int, j: int) -> int:
    """Frame j has a second phase, so that a trim can put frame i anywhere between two of its."""
    on_time = later = 0
    for w in range(motion.shape[2]):
        on_time += int(np.int64(popcount(motion[i, 0, w] ^ motion[j, 0, w])))
        later += int(np.int64(popcount(motion[i, 0, w] ^ motion[j, 1, w])))
    return min(on_time, later)


@compiled
def nearest(frames: Frames, a: int, b: int) -> NDArray[np.uint16]:
    """From each frame of video a to the closest of video b; UNMATCHED if it moves otherwise."""
    bits, starts, hashes, motion, activity = frames
    first, size = starts[a], starts[a + 1] - starts[a]
    distances = np.empty(size, np.uint16)
    quiet, agrees = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    resembling = 3 * bits // 8 if activity.size else -1
    for k in range(size):
        i, best = first + k, UNMATCHED
        for j in range(starts[b], starts[b + 1]):
            distance = _apart(hashes, i, j)
            best = min(best, distance)
            if distance <= resembling and not quiet[k]:
                # The slack keeps a frame on the verge of stillness from disagreeing with its copy.
                quiet[k] = activity[i] < STILL and activity[j] < 2 * STILL
                agrees[k] = agrees[k] or motion_apart(motion, i, j) <= LIKE_MOTION
        distances[k] = best
    if activity.size:
        voters = np.flatnonzero(~quiet)
        for k in range(size):
            if _outvoted(hashes[first : first + size], k, voters, agrees, bits // 4):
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
            distances = nearest(frames, pairs[p, way], pairs[p, 1 - way])
            for t in range(ths.size):
                found[p, way, t] = np.count_nonzero(distances <= ths[t]) / distances.size
    return found


@compiled
def find_runs(frames: Frames) -> Runs:
    """Each run grows until more than an eighth of the bits would vary within it."""
    bits, starts, hashes = frames[:3]
    video, length = np.empty(len(hashes), np.int64), np.zeros(len(hashes), np.int64)
    first, varying = np.empty_like(hashes), np.zeros_like(hashes)
    run = -1
    for v in range(starts.size - 1):
        for i in range(starts[v], starts[v + 1]):
            spread = 0
            for w in range(hashes.shape[1] if i > starts[v] else 0):
                spread += int(np.int64(popcount(varying[run, w] | (first[run, w] ^ hashes[i, w]))))
            if i == starts[v] or spread > bits // 8:
                run += 1
                video[run], first[run] = v, hashes[i]
            length[run] += 1
            for w in range(hashes.shape[1]):
                varying[run, w] |= first[run, w] ^ hashes[i, w]
    used = run + 1
    return Runs(video[:used], length[:used], first[:used].T.copy(), (~varying[:used]).T.copy())


@compiled
def most_found(runs: Runs, a: int, videos: int, th: int) -> NDArray[np.int64]:
    """Upper bounds on the frames within `th`: `[0, b]` of video a in each later b, `[1, b]` back.

    Bits that are steady in two runs, and differ, differ between every frame of one and the other.
    """
    video, length, first, steady = runs
    own, later = np.searchsorted(video, a), np.searchsorted(video, a + 1)
    frames = np.zeros((2, videos), np.int64)
    reached = np.zeros(video.size - later, np.bool_)
    least = np.empty(video.size - later, np.uint16)
    for run in range(own, later):
        least[:] = 0
        for w in range(first.shape[0]):
            word, mask = first[w, run], steady[w, run]
            words, masks = first[w, later:], steady[w, later:]
            for k in range(least.size):
                least[k] += np.uint16(popcount((word ^ words[k]) & mask & masks[k]))
        counted = a
        for k in range(least.size):
            if least[k] <= th:
                reached[k] = True
                if video[later + k] != counted:
                    counted = video[later + k]
                    frames[0, counted] += length[run]
    for k in range(reached.size):
        frames[1, video[later + k]] += reached[k] * length[later + k]
    return frames
