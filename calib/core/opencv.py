"""Loads OpenCV when it is first needed, so that a plain rule runs without it."""

from functools import cache
from typing import Any

from calib.errors import CalibError


@cache
def opencv() -> Any:
    try:
        import cv2
    except ModuleNotFoundError as error:  # as in a service that was installed for a plain rule
        raise CalibError(
            "A verified rule needs OpenCV, which is not installed. "
            "Run `pip install opencv-python-headless`."
        ) from error
    return cv2
