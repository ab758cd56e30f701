"""Small files drawn in code, one for each lossy decoder. Stores and configs depend on their bytes.

The JPEG and the HEIC are large enough to be decoded at a reduced size.
"""

from pathlib import Path

_HERE = Path(__file__).parent

PICTURES = {name: _HERE / f"probe.{name}" for name in ("jpeg", "png", "webp", "avif", "heic")}
VIDEOS = {"h264": _HERE / "probe.mp4", "mpeg4": _HERE / "probe.avi"}
