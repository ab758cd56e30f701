"""Pillow's plugin for JPEG XL, mended. Importing this loads libjxl."""

from PIL import ImageFile
from pillow_jxl.JpegXLImagePlugin import JXLImageFile


class JpegXlFile(JXLImageFile):  # type: ignore[misc]
    """The plugin lists its tiles as plain tuples, which Pillow refuses from 13.1 on."""

    tile: list[ImageFile._Tile]

    def load_prepare(self) -> None:
        self.tile = [ImageFile._Tile(*tile) for tile in self.tile]
        super().load_prepare()
