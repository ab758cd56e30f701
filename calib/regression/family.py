"""Makes the standard family of one video, and controls that are unrelated to it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading, reading_video
from calib.core.media.synthetic import edits, footage, reposts
from calib.core.media.synthetic.encoding import video_writer, write_video
from calib.core.media.videos import Frame
from calib.core.paths import PathLike, absolute
from calib.core.recipes.files import content_of
from calib.core.recipes.registry import RecipeLike, hashing_recipe
from calib.core.rules.config import Config
from calib.errors import BadInput, warn
from calib.execution.cluster import Client
from calib.regression.matrix import Matrix, base_config, matrix
from calib.store.workspace import Workspace, output_folder
from calib.text.commands import command

RATE = 24
LONGEST_SIDE = 1280
LONGEST_SECONDS = 180
# Off the half-second beat on purpose, since that is where sampling goes wrong.
_TRIM_SECONDS = 1.3
_CONTROLS = 2
_CONTROL_SECONDS = 20
# Holds the content id of the video whose family a folder has.
_OWNER_FILE = ".calib-family"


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
    _Copy("reposted.mp4", reposts.on_blurred_fill),
)


def family_matrix(
    video: PathLike,
    *,
    folder: PathLike | None = None,
    controls: Sequence[PathLike] = (),
    config: Config | PathLike | None = None,
    th: int | None = None,
    cutoff: float | None = None,
    direction: str | None = None,
    recipe: RecipeLike | None = None,
    video_recipe: RecipeLike | None = None,
    bucket_sec: float | None = None,
    workers: int | None = None,
    client: Client | None = None,
) -> Matrix:
    """Make six copies of a video, and give their `matrix` beside some unrelated videos.

    A baseline may rest on the files that it makes, so none is ever replaced. They are used again
    for the same video, and another video gets a folder of its own inside.

    Parameters
    ----------
    video
        The original.
    folder
        Where the copies go. The default is under `reports/matrix/`.
    controls
        Videos that are unrelated to it. Without any, it makes two.
    config
        A `Config`, or the path of one. The default is the customary rule: `th=10` and `cutoff=0.6`.
    th
        Match within this distance, in place of the config's: bits, or thousandths for embeddings.
    cutoff
        For videos, the share of frames that must be found, in place of the config's.
    direction
        For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
    recipe
        Without a config, the recipe for pictures. The default is "phash".
    video_recipe
        Without a config, the recipe for videos: a name, a function as for `register_recipe`, or
        "FILE.py:FUNCTION". The default is "dense+patches".
    bucket_sec
        For the video recipe `buckets`, the seconds between two frames. The default is 5.
    workers
        How many files to read at once, each in a process of its own. The default is one for each
        core, up to 8.
    client
        A Dask client, or a scheduler's address. Its workers then read and compare the files.

    Examples
    --------
    >>> len(calib.family_matrix("clip.mp4").files)
    9
    """
    original = absolute(video)
    rule = base_config(
        config, recipe=recipe, video_recipe=video_recipe, bucket_sec=bucket_sec
    ).video
    if rule is None:
        raise BadInput(f"The config has no [video] rule. Run {command('export', kind='video')}.")
    config = Config(video=rule.adjusted(th, cutoff, direction))
    hashing_recipe(rule.recipe)  # refuses imported hashes before anything is written
    if folder is None:
        folder = output_folder(Workspace.current().reports("matrix")) / f"{original.stem}-family"
    home = absolute(folder)
    unrelated = [absolute(control) for control in controls]
    if any(home.resolve() == file.resolve().parent for file in (original, *unrelated)):
        raise BadInput(
            f"The copies would be written beside your files, in {home}. Choose another place."
        )
    # A short clip loses no more than a quarter. A bad file fails here, before anything is written.
    cut = sum(1 for _ in _frames(original, seconds=4 * _TRIM_SECONDS)) // 4
    home = _folder_for(original, output_folder(home))
    family = [original, *_make_copies(original, home, cut=cut)]
    files = [*family, *(unrelated or _make_controls(home))]
    result = matrix(files, config=config, workers=workers, client=client)

    related = np.eye(len(result.files), dtype=bool)
    related[: len(family), : len(family)] = True
    # The user's controls are unrelated to the video, but may be copies of each other.
    related[len(family) :, len(family) :] = result.matches[len(family) :, len(family) :]
    if wrong := int(np.triu(related != result.matches).sum()):
        warn(f"The rule gets {wrong} of these pairs wrong: copies should match, controls not.")
    return replace(result, related=related)


def _folder_for(original: Path, folder: Path) -> Path:
    """Return the folder for a video's family: `folder`, unless that holds something else."""
    with reading(original) as file:
        content = content_of(file).hex()
    owner = folder / _OWNER_FILE
    is_its_family = owner.is_file() and owner.read_text() == content
    if not is_its_family and any(not path.name.startswith(".") for path in folder.iterdir()):
        return output_folder(folder / content[:16])
    owner.write_text(content)
    return folder


@contextmanager
def _drafts(folder: Path) -> Iterator[Path]:
    """Give a place to write files, which move to `folder` once all are whole."""
    with TemporaryDirectory(prefix=".", dir=folder) as drafts:
        yield Path(drafts)
        for draft in Path(drafts).iterdir():
            draft.replace(folder / draft.name)


def _make_copies(original: Path, folder: Path, *, cut: int) -> list[Path]:
    """Write the copies that are not there yet. The trimmed one lacks `cut` frames."""
    if lacking := [copy for copy in _COPIES if not (folder / copy.name).exists()]:
        with _drafts(folder) as drafts, ExitStack() as stack:
            writers = [
                stack.enter_context(video_writer(drafts / copy.name, rate=RATE, codec=copy.codec))
                for copy in lacking
            ]
            for index, frame in enumerate(_frames(original, seconds=LONGEST_SECONDS)):
                image = frame.fitted(LONGEST_SIDE)
                for add, copy in zip(writers, lacking, strict=True):
                    if index >= cut or not copy.trimmed:
                        add(copy.edit(image))
    return [folder / copy.name for copy in _COPIES]


def _frames(original: Path, *, seconds: float) -> Iterator[Frame]:
    with reading_video(original) as video:
        yield from islice(every(1 / RATE, video.frames()), round(seconds * RATE))


def _make_controls(folder: Path) -> list[Path]:
    """Write the unrelated videos that are not there yet."""
    paths = [folder / f"unrelated-{number + 1}.mp4" for number in range(_CONTROLS)]
    with _drafts(folder) as drafts:
        for name in (path.name for path in paths if not path.exists()):
            rng = Random(name)
            clip = footage.pan(footage.clouds(rng), rng, seconds=_CONTROL_SECONDS, rate=RATE)
            write_video(drafts / name, clip, rate=RATE)
    return paths
