"""What `+patches` adds to the comparison of two videos: it refutes frames, and finds others.

Hashes cannot tell apart slides on one template, takes from one camera, or songs on one cover. And
they miss a copy that is framed otherwise.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from calib.core.arrays import Floats, Mask
from calib.core.metrics.videos import SAMPLE_SECONDS, STILL, stands_still
from calib.core.verifiers.frames.aligned import Aligned, Distances
from calib.core.verifiers.frames.audio import is_other_sound
from calib.core.verifiers.frames.kernels import UNMATCHED
from calib.core.verifiers.frames.overlay import Clip, Likeness, Overlay, Stretch

# Shares of cells that agree. A moving frame needs the first two, and a resting one the third.
_MOVES_ALIKE = 0.6
_LOOKS_ALIKE_MOVING = 0.3
_LOOKS_ALIKE_RESTING = 0.5
# A still is refuted under the first share of its detail, and found in any order from the second.
_OTHER_DETAIL = 0.5
_SAME_DETAIL = 0.7
# Fewer stills than this share of what the hashes found decide no match, and are not looked at.
_FEW_STILLS = 0.15
# Within so many bits of the motion hash, no other take has been seen.
_SURE_MOTION = 20
_MOTION_PROBES = 24
# A camera is fixed if the backdrops correlate so well. A copy's lively frames then move the same.
_FIXED_CAMERA = 0.7
_LIVELY = 3 * STILL
_MOVES_THE_SAME = 0.7
_FEWEST_PASSING = 5
# If this much of the motion agrees, a misfit only shows that crisp things moved between samples.
_SAME_ACTION = 0.95
# It takes so many frames that move alike to trust a timing, unless the videos share fewer.
_FEWEST_MOVING = 3
_LONGEST_CARD_SECONDS = 10
# Sound that is played this much faster is not recognised.
_OTHER_PACE = 0.02


class Confirmation:
    """The pixels and the sound of two videos. The first is the shorter. It works only on demand."""

    def __init__(self, first: Clip, second: Clip, *, bits: int) -> None:
        self._clips = first, second
        self._bits = bits

    @cached_property
    def sounds_differ(self) -> bool:
        """Whether both pictures stand still, and the two have other sound."""
        if not all(stands_still(clip.frames) for clip in self._clips):
            return False
        if not is_other_sound(*(clip.footage.peaks for clip in self._clips)):
            return False
        return not any(map(_is_sped_up, self._stretches))

    def refuted(self, found: Sequence[Mask], *, is_upright: bool) -> list[Mask]:
        """Which frames of each video do not count, of those that the hashes have `found`.

        If `is_upright`, they did best with no transform.
        """
        every = [np.ones_like(marks) for marks in found]
        if self.sounds_differ or _is_bookend(self._clips, found):
            return every
        if not (self._has_stills(found) and self._can_overlay(is_upright)):
            return [np.zeros_like(marks) for marks in found]
        left = [marks & ~gone for marks, gone in zip(found, self._other_stills, strict=True)]
        return every if _is_bookend(self._clips, left) else self._other_stills

    def is_other_take(self, found: Mask, *, is_upright: bool) -> bool:
        """Whether the first video's frames that were `found` at its own speed only move alike."""
        if not (self._motion_is_doubtful(found) and self._can_overlay(is_upright)):
            return False
        overlay = max(self._overlays, key=lambda overlay: overlay.stretches[0].backdrop)
        best, *further = overlay.stretches
        # A copy that was cut into another order fits each of several timings only in part.
        return self._shows_other_take(best) and not any(map(self._shows_same_take, further))

    def aligned(self) -> Aligned | None:
        """Compare the frames on the part that patches find in common, if any."""
        if not (overlay := self._by_patches) or self.sounds_differ:
            return None
        apart = [np.full(clip.frames.size, np.nan) for clip in self._clips]
        for likenesses, found in self._found_by(overlay):
            for side, clip in enumerate(self._clips):
                of_found = np.where(found[side], likenesses[side].apart, np.nan)
                apart[side] = np.fmin(apart[side], of_found[clip.rows])
        if self._has_stills([~np.isnan(each) for each in apart]):
            for each, refuted in zip(apart, self._other_stills, strict=True):
                each[refuted] = np.nan
        found = [~np.isnan(each) for each in apart]
        if not any(map(np.any, found)) or _is_bookend(self._clips, found):
            return None
        first, second = map(self._distances, apart)
        return Aligned(overlay.stretches[0].timing, (first, second))

    def _found_by(self, overlay: Overlay) -> Iterator[tuple[Sequence[Likeness], list[Mask]]]:
        """Each way of pairing the thumbnails, with those of each video that it finds."""
        moves_alike = False
        for stretch in overlay.stretches:
            if not self._shows_other_take(stretch) and _has_alike_motion(stretch.likenesses[0]):
                moves_alike = True
                yield stretch.likenesses, list(map(_found_in_step, stretch.likenesses))
        # Two clips from a doorbell have their stills in common, and differ in what moves.
        moves_otherwise = not (moves_alike or any(clip.is_still.all() for clip in self._clips))
        if any(stands_still(clip.frames) for clip in self._clips) and not moves_otherwise:
            yield overlay.stills, [likeness.looks >= _SAME_DETAIL for likeness in overlay.stills]

    def _shows_other_take(self, stretch: Stretch) -> bool:
        """Whether a fixed camera shows other action: in what moves, or in how it moves."""
        if stretch.backdrop < _FIXED_CAMERA:
            return False
        first, _ = self._clips
        moves = stretch.likenesses[0].moves[first.rows[first.frames["activity"] >= _LIVELY]]
        # In a moment or two, most of the motion is at an end, which a trim has cut elsewhere.
        can_tell = _count(~np.isnan(moves)) > _FEWEST_MOVING
        if can_tell and np.nanmedian(moves) >= _SAME_ACTION:
            return False
        return _mostly_fails(stretch.fits) or (can_tell and _mostly_fails(moves - _MOVES_THE_SAME))

    def _shows_same_take(self, stretch: Stretch) -> bool:
        return _count(stretch.fits >= 0) > _FEWEST_PASSING and not self._shows_other_take(stretch)

    def _has_stills(self, found: Sequence[Mask]) -> bool:
        sides = zip(self._clips, found, strict=True)
        return any((clip.is_still & marks).mean() >= _FEW_STILLS for clip, marks in sides)

    def _can_overlay(self, is_upright: bool) -> bool:
        """Without patches, nothing says how a mirrored or turned copy lies."""
        return is_upright or self._by_patches is not None

    def _distances(self, apart: Floats) -> Distances:
        return np.nan_to_num((apart * self._bits).round(), nan=UNMATCHED).astype(np.uint16)

    @cached_property
    def _by_patches(self) -> Overlay | None:
        return Overlay.by_patches(*self._clips)

    @cached_property
    def _overlays(self) -> list[Overlay]:
        """The ways in which the two may lie. Patches miss a squeeze, and frames miss bars."""
        by_frames = Overlay.frame_to_frame(*self._clips)
        return [by_frames, self._by_patches] if self._by_patches else [by_frames]

    @property
    def _stretches(self) -> list[Stretch]:
        return [overlay.stretches[0] for overlay in self._overlays]

    @cached_property
    def _other_stills(self) -> list[Mask]:
        """The stills of each video whose detail the other lacks, whichever way they lie."""
        refuted = []
        for side, clip in enumerate(self._clips):
            looks = np.array([overlay.stills[side].looks for overlay in self._overlays])
            # One that lies right may leave nothing to judge, where another finds a clash.
            refuted.append(clip.is_still & (looks[:, clip.rows] < _OTHER_DETAIL).all(axis=0))
        return refuted

    def _motion_is_doubtful(self, found: Mask) -> bool:
        first, second = self._clips
        moving = first.frames["motion"][found & ~first.is_still, 0]
        if not len(moving):
            return False
        probes = moving[:: -(-len(moving) // _MOTION_PROBES)].copy().view(np.uint64)
        theirs = second.frames["motion"].copy().view(np.uint64)
        apart = np.bitwise_count(probes[:, None, None] ^ theirs).sum(axis=3).min(axis=(1, 2))
        return bool(np.median(apart) > _SURE_MOTION)


def _count(marks: Mask) -> int:
    return int(marks.sum())


def _mostly_fails(margins: Floats) -> bool:
    """Whether too few of the frames that could be judged have a margin of 0 or more.

    Of a long video a part is enough, since it may have been cut otherwise.
    """
    judged = _count(~np.isnan(margins))
    enough = min(judged / 2, max(judged / 5, _FEWEST_PASSING))
    return bool(judged and _count(margins >= 0) <= enough)


def _has_alike_motion(likeness: Likeness) -> bool:
    shared = _count(~np.isnan(likeness.looks))
    return _count(likeness.moves >= _MOVES_ALIKE) >= max(min(_FEWEST_MOVING, shared), 2)


def _is_sped_up(stretch: Stretch) -> bool:
    return abs(stretch.timing.pace - 1) > _OTHER_PACE and _has_alike_motion(stretch.likenesses[0])


def _found_in_step(likeness: Likeness) -> Mask:
    """The thumbnails that move like their counterparts. A pause follows the motion around it."""
    looks, moves, _ = likeness
    voters = np.flatnonzero(~np.isnan(moves))
    if not voters.size:
        return np.zeros(looks.size, np.bool_)
    nearest = np.interp(np.arange(looks.size), voters, np.arange(voters.size)).round().astype(int)
    least = np.where(np.isnan(moves), _LOOKS_ALIKE_RESTING, _LOOKS_ALIKE_MOVING)
    return np.asarray((moves[voters[nearest]] >= _MOVES_ALIKE) & (looks >= least))


def _is_bookend(clips: Sequence[Clip], found: Sequence[Mask]) -> bool:
    """Whether the two share only their opening or their ending, such as an intro or an end card."""
    first, second = map(_bookends, clips, found)
    return first is not None and first == second


def _bookends(clip: Clip, found: Mask) -> tuple[bool, bool] | None:
    """Whether the found frames open the video, and whether they close it. None if they are more.

    They are more if they lie anywhere else, or make up half of it and are not a short, still card.
    """
    rows = np.flatnonzero(found)
    if not rows.size:
        return None
    # The longest run of frames that are not found is what the video is about.
    gaps = np.diff(rows, prepend=-1, append=found.size) - 1
    longest = int(gaps.argmax())
    before, after = rows[:longest], rows[longest:]
    # A fade may cost a frame or two at either end.
    if (before.size and before[0] > 2) or (after.size and after[-1] < found.size - 3):
        return None
    is_short = rows.size * SAMPLE_SECONDS <= _LONGEST_CARD_SECONDS
    body = np.flatnonzero(~found)
    is_card = is_short and clip.is_still[rows].mean() > 0.5 and (~clip.is_still[body]).sum() >= 2
    is_lesser_part = 2 * gaps[longest] > found.size
    return (bool(before.size), bool(after.size)) if is_card or is_lesser_part else None
