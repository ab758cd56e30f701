"""Runs a user's function from a video's path to the hashes of its frames."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, BinaryIO

from calib.core.media import images
from calib.core.recipes import probes
from calib.core.recipes.hash_values import bits_of_frames, listed_frames, read_frames

if TYPE_CHECKING:
    from calib.core.media.videos import Video

VideoFunction = Callable[[Any], Any]

_ALIVE_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class FrameFunction:
    """A `function` that takes a path, as a `str` or a `Path`, and gives hashes of so many `bits`.

    Whatever goes wrong in it is a `ValueError` that names it by its `word`.
    """

    word: str
    function: VideoFunction
    path_type: type[str] | type[Path]
    bits: int

    @classmethod
    def tried(cls, word: str, function: VideoFunction, bits: int | None) -> "FrameFunction":
        """Runs a function on a probe video, to learn which type of path it takes, and its bits."""
        path_type: type[str] | type[Path] = str
        try:
            frames = _frames_from(word, function, str(probes.LONG_VIDEO))
        except ValueError as with_text:
            path_type = Path
            try:
                frames = _frames_from(word, function, probes.LONG_VIDEO)
            except ValueError as with_path:
                lacks_method = isinstance(with_text.__cause__, AttributeError)
                raise (with_path if lacks_method else with_text) from with_path.__cause__
        if not frames:
            raise ValueError("it gives no hashes for a video of a minute")
        bits = bits or bits_of_frames(frames)
        read_frames(frames, bits=bits)
        return cls(word, function, path_type=path_type, bits=bits)

    def __call__(self, path: Path, *, seconds: float | None = None) -> bytes | None:
        """The fingerprint of a video of that length, as it is stored. None if it has no hashes."""
        frames = _frames_from(self.word, self.function, self.path_type(path))
        try:
            return read_frames(frames, bits=self.bits, seconds=seconds).tobytes() or None
        except ValueError as error:
            raise ValueError(f"in the result of {self.word}, {error}") from error

    def of_open(self, file: BinaryIO, video: "Video") -> bytes | None:
        """The fingerprint of an open file. Its `video` then has its size and its length."""
        for _ in video.frames(keys_only=True):  # the least reading that shows any damage too
            pass
        with _on_disk(file) as path, _kept_alive(video.alive, seconds=video.seconds):
            return self(path, seconds=video.seconds)


def _frames_from(word: str, function: VideoFunction, path: str | Path) -> list[Any]:
    try:
        result = function(path)
        if isinstance(result, Iterator):  # a generator's code runs only now
            result = list(result)
    except (Exception, SystemExit) as error:  # whatever the user's code raises
        raise ValueError(f"{word} raised {type(error).__name__}: {error}".rstrip(": ")) from error
    try:
        return listed_frames(result)
    except ValueError as error:
        raise ValueError(f"in the result of {word}, {error}") from error


@contextmanager
def _on_disk(file: BinaryIO) -> Iterator[Path]:
    """Gives a file's path. One in memory is written to a temporary folder for the time."""
    if not isinstance(file, io.BytesIO):
        yield Path(file.name).absolute()
        return
    formats = images.formats_of(io.BytesIO(file.getvalue()))
    suffix = Path(file.name).suffix or f".{next(iter(formats), 'mp4').lower()}"
    with TemporaryDirectory(prefix="calib-") as folder:
        path = Path(folder, f"video{suffix}")
        path.write_bytes(file.getvalue())
        yield path


@contextmanager
def _kept_alive(alive: Callable[[], None], *, seconds: float) -> Iterator[None]:
    """Calls `alive` for up to so many seconds, since a user's function reports no progress."""
    done = Event()
    until = time.monotonic() + seconds

    def report() -> None:
        while not done.wait(_ALIVE_SECONDS) and time.monotonic() < until:
            alive()

    thread = Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
