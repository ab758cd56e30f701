"""The edits that turn a picture into a near-duplicate. `strength` runs from 0 (slight) to 1."""

import io
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageEnhance, ImageOps


def recompress(image: Image.Image, strength: float) -> Image.Image:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=round(70 - 55 * strength))
    return Image.open(encoded).convert("RGB")


def resize(image: Image.Image, strength: float) -> Image.Image:
    return ImageOps.scale(image, max(0.85 - 0.5 * strength, 1 / min(image.size)))


def crop(image: Image.Image, strength: float) -> Image.Image:
    x, y = (round(side * (0.01 + 0.05 * strength)) for side in image.size)
    return ImageOps.crop(image, (x, y // 2, x // 2, y))


def watermark(image: Image.Image, strength: float) -> Image.Image:
    marked = image.copy()
    corner = (image.width * 0.96, image.height * 0.96)
    size = max(image.height * (0.07 + 0.1 * strength), 1)
    ImageDraw.Draw(marked).text(
        corner, "PROOF", "white", anchor="rd", font_size=size, stroke_width=1, stroke_fill="black"
    )
    return marked


def border(image: Image.Image, strength: float) -> Image.Image:
    return ImageOps.expand(image, round(image.height * (0.01 + 0.03 * strength)), "white")


def brighten(image: Image.Image, strength: float) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(1.1 + 0.3 * strength)


def tilt(image: Image.Image, strength: float) -> Image.Image:
    return image.rotate(0.5 + 2.5 * strength, Image.Resampling.BICUBIC, fillcolor="grey")


def crop_hard(image: Image.Image, strength: float) -> Image.Image:
    """Keeps from 98% of each side down to 70%, off centre."""
    x, y = (int(side * (0.02 + 0.28 * strength)) for side in image.size)
    return ImageOps.crop(image, (x // 3, y - y // 3, x - x // 3, y // 3))


def frame(image: Image.Image, strength: float) -> Image.Image:
    """Adds a frame of 2% to 12% of each side, in white, black or grey."""
    x, y = (round(side * (0.02 + 0.1 * strength)) for side in image.size)
    return ImageOps.expand(image, (x, y), ("white", "black", "grey")[int(1000 * strength) % 3])


def recolour(image: Image.Image, strength: float) -> Image.Image:
    """Brightens the picture, and fades it toward grey."""
    return ImageEnhance.Color(brighten(image, strength)).enhance(1 - strength)


def tilt_hard(image: Image.Image, strength: float) -> Image.Image:
    return image.rotate(0.5 + 7.5 * strength, Image.Resampling.BILINEAR, fillcolor="grey")


def turn(image: Image.Image, strength: float) -> Image.Image:
    return image.rotate(90 if strength < 0.5 else 270, expand=True)


def mirror(image: Image.Image, strength: float) -> Image.Image:
    return ImageOps.mirror(image)


# The slight ones, which the sample library is made with.
EDITS: dict[str, Callable[[Image.Image, float], Image.Image]] = {
    edit.__name__: edit for edit in (recompress, resize, crop, watermark, border, brighten, tilt)
}
