"""Reads what a video's header says that it holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from calib.media.opening import reading_video
from calib.media.videos import Movie

# The transfer curves of high dynamic range: PQ and HLG.
_HDR_CURVES = (16, 18)
# A projection, a second eye, captions and Dolby Vision all come along with the frames.
_SIDE_DATA = ("SPHERICAL", "STEREO3D", "A53_CC", "DOVI_RPU_BUFFER")
_CAMERA_TAG = re.compile(r"(?:^|\.)(make|model|manufacturer|location|creationdate)\b", re.I)
_BOILERPLATE = re.compile(r"brand|minor_version|encoder|software|duration|android\.", re.I)


@dataclass(frozen=True, eq=False)
class Recording:
    """`size` is upright, and `shape` is its width over its height as it is shown.

    `voices` counts its channels of sound. `attached` is anything else that the file has, such as
    subtitles.
    """

    path: Path
    size: tuple[int, int]
    shape: float
    rate: float
    bits: int = 8
    hdr: bool = False
    transparent: bool = False
    tracks: int = 0
    voices: int = 0
    sound_rate: int = 0
    attached: bool = False
    camera: Mapping[str, object] = field(default_factory=dict)
    notes: Mapping[str, object] = field(default_factory=dict)


def read_recording(path: Path) -> Recording:
    with reading_video(path) as video:
        first = next(video.frames())
        shown = first.fitted(4096)
        shape, pixels = shown.width / shown.height, first.pixels
        if not isinstance(video, Movie):
            return Recording(
                path, video.size, shape, 1 / first.length, transparent=video.transparent
            )
        extras = video.has_extras() or any(map(pixels.side_data.get, _SIDE_DATA))
        with video.opened() as (container, stream):
            sounds = [own.codec_context for own in container.streams.audio if own.codec_context]
            tags = {name: text for name, text in container.metadata.items() if text.strip()}
            camera = {m[1].title(): tags[n] for n in tags if (m := _CAMERA_TAG.search(n))}
            notes = {
                n: tags[n] for n in tags if not (_CAMERA_TAG.search(n) or _BOILERPLATE.search(n))
            }
            return Recording(
                path,
                video.size,
                shape,
                float(stream.average_rate or 1 / first.length),
                bits=max(8, *(component.bits for component in pixels.format.components)),
                hdr=stream.codec_context.color_trc in _HDR_CURVES,
                transparent=any(component.is_alpha for component in pixels.format.components),
                tracks=len(container.streams.audio),
                voices=sum(sound.channels for sound in sounds),
                sound_rate=max((sound.sample_rate for sound in sounds), default=0),
                attached=extras or len(container.streams) > len(container.streams.audio) + 1,
                camera=camera,
                notes=notes,
            )
