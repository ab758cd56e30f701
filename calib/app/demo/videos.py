"""The sample library's videos."""

from collections.abc import Iterator
from random import Random

from PIL import Image, ImageOps

from calib.app.demo import pictures
from calib.media.synthetic import footage
from calib.media.synthetic.edits import EDITS

RATE = 12

Clip = list[Image.Image]


def clips(rng: Random) -> Iterator[tuple[str, str, Clip]]:
    """Each clip's name, its group and its frames."""
    photographs = [image for _, image in pictures.photographs()]
    rng.shuffle(photographs)

    def shot(seconds: float) -> Clip:
        return list(footage.pan(photographs.pop(), rng, seconds=seconds, rate=RATE))

    films = {f"film-{n}": shot(4) + shot(4) for n in range(1, 9)}
    # Different videos that look alike: episodes with one opening, and takes from one camera.
    opening, room = shot(3), pictures.landscape(rng)
    films |= {f"episode-{n}": opening + shot(3 + n) for n in range(1, 5)}
    films |= {
        f"take-{n}": list(footage.fixed_camera(room, rng, seconds=6, rate=RATE))
        for n in range(1, 5)
    }
    for number, (name, clip) in enumerate(films.items()):
        yield name, name, clip
        for edit in rng.sample(_EDITS, 5 if number == 0 else rng.choice((0, 1, 1, 2))):
            yield f"{name}-{edit}", name, _edited(clip, edit, rng.random())


_EDITS = ("trim", "reorder", "letterbox", "resize", "crop", "watermark", "brighten", "tilt")


def _edited(clip: Clip, edit: str, strength: float) -> Clip:
    cut = round(len(clip) * (0.1 + 0.3 * strength))
    if edit == "trim":
        return clip[cut:]
    if edit == "reorder":
        return clip[cut:] + clip[:cut]
    if edit == "letterbox":
        return [ImageOps.expand(image, (0, 18)) for image in clip]
    return [EDITS[edit](image, strength) for image in clip]
