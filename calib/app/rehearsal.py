"""Calibrates a small made-up library with every kernel compiled, which leaves their code on disk.

A long scan runs it in a process of its own: `python -m calib.app.rehearsal image video`.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import calib
from calib.core.compiling import NotCompiled, without_compiling
from calib.core.kernels import always_compile, kernel

_BITS_CHANGED = {"original": 0, "same": 0, "near": 0b101, "further": 0b1110000}


def rehearse(kind: str) -> None:
    """Compile what a library of that kind needs, unless that has been done."""
    hashes, cutoff, mark = _REHEARSALS[kind]
    with suppress(NotCompiled), without_compiling():
        return mark()
    library = calib.from_hashes(hashes(), replace=True)
    library.histogram()
    library.label(oracle=_are_copies, budget=20)
    library.groups(th=6, cutoff=cutoff)
    mark()


def _pictures() -> dict[str, Any]:
    originals = np.random.default_rng(0).integers(2**63, size=300).tolist()
    return {
        f"{number}/{copy}.jpg": f"{original ^ changed:016x}"
        for number, original in enumerate(originals)
        for copy, changed in _BITS_CHANGED.items()
    }


def _videos() -> dict[str, Any]:
    originals = np.random.default_rng(0).integers(2**63, size=(30, 20)).tolist()
    return {
        f"{number}/{copy}.mp4": [f"{frame ^ changed:016x}" for frame in frames]
        for number, frames in enumerate(originals)
        for copy, changed in _BITS_CHANGED.items()
    }


def _are_copies(a: str, b: str) -> bool:
    return a.split("/")[0] == b.split("/")[0]


# These two are compiled last. The compiler keeps and forgets them along with all the others.
@kernel(lambda: 0)
def _pictures_are_done() -> None:
    pass


@kernel(lambda: 0)
def _videos_are_done() -> None:
    pass


_REHEARSALS: dict[str, tuple[Callable[[], dict[str, Any]], float | None, Callable[[], None]]] = {
    "image": (_pictures, None, _pictures_are_done),
    "video": (_videos, 0.5, _videos_are_done),
}

if __name__ == "__main__":
    always_compile()
    for named in sys.argv[1:]:
        rehearse(named)
