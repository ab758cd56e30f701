"""Holds what has been read of a video, for all the comparisons in its group."""

import math
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from calib.cleanup.versions.framing import Window, read_first_frames
from calib.cleanup.versions.recordings import read_recording
from calib.cleanup.versions.soundtracks import Heard, listen
from calib.cleanup.versions.tapes import Tape

# For each decoder. Every further thread holds frames of its own.
_THREADS = min(os.cpu_count() or 1, 4)
# Smaller frames are decoded too quickly for threads to help.
_MANY_PIXELS = 400_000


class Reel:
    """A video's `recording`, with its frames and its sound, which are decoded when first needed.

    It calls `alive` again and again as it reads.
    """

    def __init__(self, path: Path, alive: Callable[[], None] = lambda: None) -> None:
        self.recording = read_recording(path, alive)
        self.alive = alive
        self._tapes: dict[Window, Tape] = {}

    def tape(self, window: Window) -> Tape:
        if window not in self._tapes:
            threads = _THREADS if math.prod(self.recording.size) >= _MANY_PIXELS else 1
            self._tapes[window] = Tape(self.recording.path, window, self.alive, threads=threads)
        return self._tapes[window]

    @cached_property
    def first_frames(self) -> np.ndarray:
        return read_first_frames(self.recording.path)

    @cached_property
    def heard(self) -> Heard:
        return listen(self.recording, self.alive)
