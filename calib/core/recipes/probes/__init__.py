"""Small files drawn in code, one for each common format. Stores and configs depend on their bytes.

The JPEG and the HEIC are large enough to be decoded at a reduced size. The H.264 is tagged
BT.709 and the HEVC is 10-bit HDR, since colour tags decide how frames are converted.
"""

from pathlib import Path

_HERE = Path(__file__).parent

PICTURES = {name: _HERE / f"probe.{name}" for name in ("jpeg", "png", "webp", "avif", "heic")}
VIDEOS = {"h264": _HERE / "probe.mp4", "hevc": _HERE / "probe.mov", "mpeg4": _HERE / "probe.avi"}
# A minute in four scenes, for users' functions, which may take a frame only every few seconds.
LONG_VIDEO = _HERE / "long.mp4"
