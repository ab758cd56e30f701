"""Makes the standard family of one video, and controls that are unrelated to it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple, Unpack

import numpy as np
from PIL import Image

from calib.config import Config
from calib.errors import BadInput, warn
from calib.media import edits, footage
from calib.media.encoding import video_writer, write_video
from calib.media.opening import reading_video
from calib.media.periods import every
from calib.media.videos import Frame
from calib.regression.matrix import Matrix, RuleOptions, adjusted, base_config, matrix
from calib.storage.workspace import PathLike, Workspace, absolute, output_folder

RATE, LONGEST_SIDE, LONGEST_SECONDS = 24, 1280, 180
# Off the half-second beat on purpose, since that is where sampling goes wrong.
_TRIM_SECONDS = 1.3
_CONTROLS, _CONTROL_SECONDS = 2, 20


class _Copy(NamedTuple):
    name: str
    edit: Callable[[Image.Image], Image.Image] = lambda image: image
    codec: str = "libx264"
    trimmed: bool = False


_COPIES = (
    _Copy("transcoded.mp4", codec="mpeg4"),
    _Copy("watermarked.mp4", lambda image: edits.watermark(image, 0.2)),
    _Copy("head-trimmed.mp4", trimmed=True),
    _Copy("half-size.mp4", lambda image: image.reduce(2)),
    _Copy("other-container.mkv"),
)


def family_matrix(
    video: PathLike,
    *,
    folder: PathLike | None = None,
    controls: Sequence[PathLike] = (),
    **options: Unpack[RuleOptions],
) -> Matrix:
    """The matrix of a video, five copies of it, and unrelated `controls`.

    Without controls, it makes two. What it makes goes in `folder`, or under `reports/matrix/`.
    """
    original, rule = absolute(video), base_config(options).video
    if rule is None:
        raise BadInput("The config has no [video] rule. Run `calib export --kind video`.")
    config = Config(video=adjusted(rule, options))
    if folder is None:
        folder = output_folder(Workspace.current().reports("matrix")) / f"{original.stem}-family"
    home = absolute(folder)
    unrelated = [absolute(control) for control in controls]
    if any(home.resolve() == file.resolve().parent for file in (original, *unrelated)):
        raise BadInput(
            f"The copies would be written beside your files, in {home}. Choose another place."
        )
    family = [original, *_make_copies(original, home)]
    result = matrix([*family, *(unrelated or _make_controls(home))], config=config)

    related = np.eye(len(result.files), dtype=bool)
    related[: len(family), : len(family)] = True
    # The user's controls are unrelated to the video, but may be copies of each other.
    related[len(family) :, len(family) :] = result.matches[len(family) :, len(family) :]
    if wrong := int(np.triu(related != result.matches).sum()):
        warn(
            f"The rule gets {wrong} of these pairs wrong: all copies should match, and no control."
        )
    return replace(result, related=related)


def _make_copies(original: Path, folder: Path) -> list[Path]:
    # A short clip loses no more than a quarter. A bad file fails here, before anything is written.
    cut = sum(1 for _ in _frames(original, seconds=4 * _TRIM_SECONDS)) // 4
    output_folder(folder)
    paths = [folder / copy.name for copy in _COPIES]
    with ExitStack() as stack:
        writers = [
            stack.enter_context(video_writer(path, rate=RATE, codec=copy.codec))
            for path, copy in zip(paths, _COPIES, strict=True)
        ]
        for index, frame in enumerate(_frames(original, seconds=LONGEST_SECONDS)):
            image = frame.fitted(LONGEST_SIDE)
            for add, copy in zip(writers, _COPIES, strict=True):
                if index >= cut * copy.trimmed:
                    add(copy.edit(image))
    return paths


def _frames(original: Path, *, seconds: float) -> Iterator[Frame]:
    with reading_video(original) as video:
        yield from islice(every(1 / RATE, video.frames()), round(seconds * RATE))


def _make_controls(folder: Path) -> list[Path]:
    paths = [folder / f"unrelated-{number + 1}.mp4" for number in range(_CONTROLS)]
    for path in paths:
        rng = Random(path.name)
        clip = footage.pan(footage.clouds(rng), rng, seconds=_CONTROL_SECONDS, rate=RATE)
        write_video(path, clip, rate=RATE)
    return paths
