"""What a reader adds to the picture that it gives."""

from PIL import ExifTags, Image

# Keys of `Image.info`: the size of the original for which the picture only stands, and the part
# of the picture that is shown.
ORIGINAL = "calib.original"
CROP = "calib.crop"


def with_orientation(image: Image.Image, orientation: int) -> Image.Image:
    """Sets the picture's orientation, in place of what its EXIF says."""
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    image.info.setdefault("exif", b"")
    return image
