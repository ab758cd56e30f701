"""Names a crowd in a sentence."""

from calib.calibration.tuning.crowds import Crowd
from calib.text.commands import audience
from calib.text.wording import printable


def crowd_text(crowd: Crowd) -> str:
    """Such as "a crowd of 3,000 pictures in garden/timelapse"."""
    folder = printable(crowd.folder) or "the library's top folder"
    place = "" if audience().shared else f" in {folder}"
    return f"a crowd of {crowd.size:,} {crowd.noun}{place}"
